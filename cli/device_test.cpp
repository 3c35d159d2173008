#include "cli/device_test.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

#include "vecfuse/vecfuse.hpp"

namespace vecfuse::cli {
namespace {

using Vector = std::vector<double>;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Each function of the language but the densities, as its name and its parameters.
constexpr auto kFunctions = std::to_array<std::pair<std::string_view, std::string_view>>({
#define VECFUSE_FUNCTION(name, parameters, ...) {#name, #parameters},
#include "vecfuse/functions.def"
});

/// Adds a case for each function: of x and y, which take every pair of kPoints, or else of a whole vector p.
void add_functions(std::vector<std::string>& elementwise, std::vector<std::string>& structural) {
  constexpr std::string_view kOperator = "operator";
  for (const auto& [name, parameters] : kFunctions) {
    const auto commas = static_cast<std::size_t>(std::ranges::count(parameters, ','));
    if (parameters == "(v)" || name == "dot") {
      structural.push_back(fmt::format("{}(p{})", name, commas == 0 ? "" : ", p"));
    } else if (name.starts_with(kOperator)) {
      const std::string_view symbol = name.substr(name.find_first_not_of(' ', kOperator.size()));
      elementwise.push_back(commas == 0 ? fmt::format("{} x", symbol) : fmt::format("x {} y", symbol));
    } else {
      elementwise.push_back(fmt::format("{}({})", name, std::array{"x", "x, y", "x, y, 0.375"}.at(commas)));
    }
  }
}

/// An error is measured against the result or this, whichever is larger. Some results come of cancellation.
double least_size(std::string_view text) {
  constexpr std::array<std::string_view, 6> kCancelling{"lgamma",    "digamma",      "lbeta",
                                                        "logaddexp", "log_diff_exp", "log_mix"};
  return std::ranges::any_of(kCancelling, [&](std::string_view name) { return text.starts_with(name); }) ? 1 : 1e-30;
}

/// Exact in single precision, so that both sides compute the same function of the same number.
constexpr std::array kPoints{
    0.0,   -0.0,  0x1p-20, -0x1p-9, 0.125,     -0.375,     0.5,
    0.875, 1.0,   -1.0,    1.5,     2.0,       -2.75,      3.0,
    7.25,  -12.5, 30.0,    1000.0,  kInfinity, -kInfinity, std::numeric_limits<double>::quiet_NaN()};

Vector positive_numbers(std::size_t count) {
  Vector values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = 0.5 + static_cast<double>(i * 389 % 1021) / 1024;
  return values;
}

/// Kernels are slow to build, so all cases go in one output. The others, one for each, only tell their lengths.
class Batch {
 public:
  Batch(std::string text, std::span<const std::string> cases, const Data& data, const Options& options)
      : cases_(cases),
        precision_(options.precision),
        program_(parse(with_outputs(std::move(text), cases))),
        model_(Compiled(program_, {.strategy = Strategy::Arena}).bind(data)),
        cpu_(model_),
        device_(Compiled(program_, options).bind(data)) {}

  const Model& model() const { return model_; }

  void compare_values(const Vector& x, std::vector<std::string>& faults) {
    std::array results{Vector(model_.outputs()[0].size), Vector(model_.outputs()[0].size)};
    device_.value(0, x, results[0]);
    cpu_.value(0, x, results[1]);
    std::size_t start = 0;
    for (std::size_t k = 0; k < cases_.size(); ++k) {
      const std::size_t length = model_.outputs()[k + 1].size;
      compare(cases_[k], std::span(results[0]).subspan(start, length), std::span(results[1]).subspan(start, length),
              faults);
      start += length;
    }
  }

  void compare_derivatives(const Vector& x, std::vector<std::string>& faults) {
    const Vector cotangent = positive_numbers(model_.outputs()[0].size);
    std::array results{Vector(x.size()), Vector(x.size())};
    device_.vjp(0, x, cotangent, results[0]);
    cpu_.vjp(0, x, cotangent, results[1]);
    compare("reverse mode", results[0], results[1], faults);
  }

 private:
  static std::string with_outputs(std::string text, std::span<const std::string> cases) {
    text += fmt::format("output all = concat({})\n", fmt::join(cases, ", "));
    for (std::size_t k = 0; k < cases.size(); ++k) text += fmt::format("output case{} = {}\n", k, cases[k]);
    return text;
  }

  void compare(std::string_view what, std::span<const double> found, std::span<const double> exact,
               std::vector<std::string>& faults) const {
    const bool is_double = precision_ == Precision::F64;
    const double tolerance = is_double ? 1e-13 : 1e-5;
    for (std::size_t i = 0; i < found.size(); ++i) {
      const double expected = is_double ? exact[i] : static_cast<float>(exact[i]);
      if (found[i] == expected || (std::isnan(found[i]) && std::isnan(expected))) continue;
      const double allowed = tolerance * std::max(std::abs(expected), least_size(what));
      if (std::isfinite(expected) && std::abs(found[i] - expected) <= allowed) continue;
      const std::string place =
          model_.parameters().front().name == "x"
              ? fmt::format("x = {}, y = {}", kPoints.at(i / kPoints.size()), kPoints.at(i % kPoints.size()))
              : fmt::format("element {}", i);
      faults.push_back(fmt::format("{} at {} is {}, but the CPU has {}", what, place, found[i], expected));
      return;
    }
  }

  std::span<const std::string> cases_;
  Precision precision_;
  Program program_;
  Model model_;
  Workspace cpu_;
  Workspace device_;
};

}  // namespace

std::vector<std::string> find_wrong_ops(const Options& options) {
  std::vector<std::string> faults;
  // Beside the functions: multiplications that fuse, indexing, and the ops that only derivatives have.
  std::vector<std::string> elementwise{"x * 3 + y", "x * 5 - y", "y - x * 7"};
  std::vector<std::string> structural{"a[g]",
                                      "scatter_add(p, g)",
                                      "m @ w",
                                      "p @ m",
                                      "p[1:] * p[0]",
                                      "select(p > 1, sqrt(p), 0)",
                                      "select(p > 1, m @ w, 0)",
                                      "digamma(p)"};
  add_functions(elementwise, structural);
  Vector x;
  Vector y;
  for (const double point : kPoints) {
    x.insert(x.end(), kPoints.size(), point);
    y.insert(y.end(), kPoints.begin(), kPoints.end());
  }
  Batch functions("param x[N], y[N]\n", elementwise, {{"N", static_cast<double>(x.size())}}, options);
  functions.compare_values(functions.model().flatten({{"x", x}, {"y", y}}), faults);

  // Enough rows for several work-groups on any device, and half of them in one group. All is positive, so nothing
  // cancels.
  constexpr std::size_t kRows = 20'011;
  constexpr std::size_t kGroups = 37;
  Vector index(kRows);
  for (std::size_t i = 1; i < kRows; i += 2) index[i] = static_cast<double>(i % kGroups);
  const Data data{{"J", double{kGroups}}, {"g", index}, {"m", Array(kRows, 3, positive_numbers(3 * kRows))}};
  Batch structures("data m[N, K]\nindex g[N] into J\nparam p[N], a[J], w[K]\n", structural, data, options);
  const Vector point = positive_numbers(structures.model().dimension());
  structures.compare_values(point, faults);
  structures.compare_derivatives(point, faults);
  return faults;
}

}  // namespace vecfuse::cli

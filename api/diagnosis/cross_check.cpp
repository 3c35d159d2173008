#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "api/diagnosis/finite_differences.hpp"
#include "api/diagnosis/parting.hpp"
#include "api/diagnosis/sighting.hpp"
#include "api/strategies.hpp"
#include "io/memory.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse {
namespace api {
namespace {

/// Each output, and then the gradient if the objective is a scalar.
using Results = std::vector<std::vector<double>>;

Results compute(const Model& model, std::span<const double> x) {
  auto numbers = static_cast<double>(model.dimension());
  for (const Variable& output : model.outputs()) numbers += static_cast<double>(output.size);
  // With room for their tolerances, which are as many.
  io::require_memory(2 * numbers * sizeof(double), [] { return "comparing the results"; });

  Workspace workspace(model);
  // The largest first, so that a limit is met before anything is compiled.
  if (model.outputs().front().is_scalar) workspace.prepare(Mode::Gradient);
  Results results;
  for (const Variable& output : model.outputs()) {
    const std::size_t number = results.size();
    workspace.prepare(Mode::Value, number);
    workspace.value(number, x, results.emplace_back(output.size));
  }
  if (model.outputs().front().is_scalar) workspace.gradient(x, results.emplace_back(model.dimension()));
  return results;
}

/// Rounding errors grow with cancellation, which no fixed tolerance suits. So this measures how far each result moves
/// when the parameters do by a little more than rounding.
Results measure_tolerances(const Model& model, std::span<const double> x, const Results& exact, Precision precision) {
  const double nudge = precision == Precision::F64 ? 1e-11 : 1e-5;
  const double least_scale = precision == Precision::F64 ? 1e-3 : 1e-1;
  Results tolerances;
  for (const std::vector<double>& result : exact) {
    double largest = 0;
    for (const double number : result) largest = std::isfinite(number) ? std::max(largest, std::abs(number)) : largest;
    tolerances.emplace_back(result.size(), nudge * largest);
  }
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): a check must give the same answer each time.
  for (int trial = 0; trial < 4; ++trial) {
    std::vector<double> nudged(x.begin(), x.end());
    for (double& coordinate : nudged) {
      const double share = static_cast<double>(random() % 2001) / 1000 - 1;
      coordinate +=
          nudge * std::copysign(0.5 + 0.5 * std::abs(share), share) * std::max(std::abs(coordinate), least_scale);
    }
    const Results moved = compute(model, nudged);
    for (std::size_t r = 0; r < exact.size(); ++r) {
      for (std::size_t k = 0; k < exact[r].size(); ++k)
        if (const double change = std::abs(moved[r][k] - exact[r][k]); std::isfinite(change))
          tolerances[r][k] = std::max(tolerances[r][k], 20 * change);
    }
  }
  return tolerances;
}

struct Difference {
  std::size_t result = 0;
  std::size_t position = 0;
  double severity = 0;  ///< The share of its tolerance.
};

Difference largest_difference(const Results& found, const Results& exact, const Results& tolerances) {
  Difference largest;
  for (std::size_t r = 0; r < exact.size() && largest.severity <= 1; ++r) {
    for (std::size_t k = 0; k < exact[r].size(); ++k) {
      if (found[r][k] == exact[r][k] || (std::isnan(found[r][k]) && std::isnan(exact[r][k]))) continue;
      double severity = std::abs(found[r][k] - exact[r][k]) / tolerances[r][k];
      if (std::isnan(severity)) severity = std::numeric_limits<double>::infinity();
      if (severity > largest.severity) largest = {r, k, severity};
    }
  }
  return largest;
}

class Checker {
 public:
  explicit Checker(const Evaluation& evaluation)
      : evaluation_(evaluation),
        own_(evaluation.options.strategy.value_or(default_strategy())),
        reference_(bind({Strategy::Arena})),
        exact_(compute(reference_, evaluation.x)),
        tolerances_(measure_tolerances(reference_, evaluation.x, exact_, Precision::F64)),
        fastest_(reference_) {}

  CrossCheck run() {
    Options own = evaluation_.options;
    own.strategy = own_;
    make_backend(own_, own);  // Refuses options that no strategy here would look at.
    check_.text = "strategies, against arena\n";
    for (const Strategy strategy : strategies()) {
      if (strategy != Strategy::Arena) try_strategy(strategy == own_ ? own : Options{strategy, own.max_vector_bits});
    }
    check_.text += parting_;
    check_gradient();
    return check_;
  }

 private:
  Model bind(const Options& options) const { return Compiled(evaluation_.program, options).bind(evaluation_.data); }

  void try_strategy(const Options& options) {
    std::string verdict;
    try {
      verdict = compare(options);
    } catch (const Error& error) {
      if (options.strategy == evaluation_.options.strategy) throw;
      const bool has_failed = error.kind() == Error::Kind::Device;
      check_.agrees = check_.agrees && !has_failed;
      verdict = fmt::format("{}: {}", has_failed ? "FAILED" : "left out", error.what());
    }
    check_.text += fmt::format("  {:6}  {}\n", to_string(*options.strategy), verdict);
  }

  std::string compare(const Options& options) {
    const Model model = bind(options);
    const Results found = compute(model, evaluation_.x);
    const bool is_double = options.precision == Precision::F64;
    const Results& tolerances =
        is_double ? tolerances_ : measure_tolerances(reference_, evaluation_.x, exact_, options.precision);
    const auto [result, at, severity] = largest_difference(found, exact_, tolerances);
    if (severity <= 1 && options.strategy == default_strategy()) fastest_ = model;
    if (severity == 0) return "agrees exactly";

    const bool is_gradient = result == model.outputs().size();
    const std::string place =
        is_gradient ? "the gradient in " + parameter_name(model, at) : element_name(model.outputs()[result], at);
    if (severity <= 1) {
      return fmt::format("agrees; the worst is {}, off by {:.1e} with {:.1e} allowed", place,
                         std::abs(found[result][at] - exact_[result][at]), tolerances[result][at]);
    }
    check_.agrees = false;
    if (parting_.empty()) parting_ = locate(options, result, at);
    return fmt::format("DIFFERS: {} is {}, but {} on arena, with {:.1e} allowed", place,
                       describe_number(found[result][at]), describe_number(exact_[result][at]), tolerances[result][at]);
  }

  std::string locate(const Options& options, std::size_t result, std::size_t at) const try {
    const bool is_gradient = result == reference_.outputs().size();
    return find_parting(evaluation_, options, is_gradient ? 0 : result, is_gradient ? std::optional(at) : std::nullopt);
  } catch (const Error& error) {
    return fmt::format("Where they part could not be traced: {}\n", error.what());
  }

  void check_gradient() {
    const auto all_finite = [](const std::vector<double>& numbers) {
      return std::ranges::all_of(numbers, [](double x) { return std::isfinite(x); });
    };
    const bool has_gradient = reference_.outputs().front().is_scalar;
    check_.is_finite = all_finite(exact_.front()) && (!has_gradient || all_finite(exact_.back()));
    check_.text += "gradient, against finite differences\n  ";
    if (!has_gradient || !check_.is_finite) {
      check_.text += has_gradient ? "not compared: the objective or its gradient is not finite\n"
                                  : "not compared: the first output is a vector\n";
      return;
    }
    const auto [compared, worst] = check_slopes(fastest_, evaluation_.x);
    if (!worst) {
      check_.text += "not compared: there is no parameter with a finite objective on both sides\n";
      return;
    }
    check_.agrees = check_.agrees && worst->severity() <= 1;
    check_.worst_parameter = parameter_name(reference_, worst->position);
    check_.text +=
        fmt::format("{} over {} of {} parameters; the worst is {}: {:.10g} against {:.10g}, with {:.1e} allowed\n",
                    worst->severity() <= 1 ? "agrees" : "DIFFERS", compared, reference_.dimension(),
                    check_.worst_parameter, worst->slope, worst->difference, worst->allowed);
  }

  const Evaluation& evaluation_;
  Strategy own_;
  Model reference_;
  Results exact_;
  Results tolerances_;
  Model fastest_;  ///< That agrees with the reference. Finite differences take many calls.
  std::string parting_;
  CrossCheck check_;
};

}  // namespace
}  // namespace api

CrossCheck cross_check(const Evaluation& evaluation) { return api::Checker(evaluation).run(); }

}  // namespace vecfuse

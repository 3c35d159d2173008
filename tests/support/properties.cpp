#include "tests/support/properties.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "tests/support/catch.hpp"
#include "tests/support/plain_program.hpp"

namespace vecfuse::test {
namespace {

using Id = PlainProgram::Id;
constexpr std::size_t kRows = PlainProgram::kRows;
constexpr double kInf = std::numeric_limits<double>::infinity();

/// Random expressions of the parameters a, b, c, x[N] and u[J], and the data d[N] and k.
class Generator {
 public:
  explicit Generator(std::uint64_t seed) : random(seed) {
    for (const char* name : {"a", "b", "c"}) scalars_.push_back(program.input("param", name));
    rows_.push_back(program.input("param", "x", "N"));
    groups_ = program.input("param", "u", "J");
    rows_.push_back(program.input("data", "d", "N"));
    scalars_.push_back(program.input("data", "k"));
  }

  template <class T>
  T any_of(const std::vector<T>& choices) {
    return choices[random.below(choices.size())];
  }

  Id scalar() { return random.below(6) == 0 ? program.constant(any_of<double>({3, 0.1, 49})) : any_of(scalars_); }

  /// A vector of size N.
  Id rows(int depth) {
    if (depth == 0) return random.below(4) == 0 ? gathered() : any_of(rows_);
    const Id a = rows(depth - 1);
    const std::size_t kind = random.below(10);
    if (kind < 2) return program.apply(any_of(functions), a);
    if (kind == 2 && !powers.empty()) return program.apply("^", a, program.constant(any_of(powers)));
    Id b = kind < 7 ? scalar() : rows(static_cast<int>(random.below(depth)));
    if (kind == 9 && random.below(2) == 0) b = program.apply(reduction, b);
    if (kind == 3) b = program.apply(any_of(functions), b);
    const std::string op = any_of(operators);
    return random.below(3) == 0 ? program.apply(op, b, a) : program.apply(op, a, b);
  }

  /// Each input's numbers, from `draw(length)`.
  template <class Draw>
  Data inputs(Draw draw) {
    Data data{{"g", PlainProgram::groups()}, {"J", static_cast<double>(PlainProgram::kGroups)}};
    for (const char* name : {"a", "b", "c", "k"}) data[name] = draw(1).front();
    for (const char* name : {"x", "d"}) data[name] = draw(kRows);
    data["u"] = draw(PlainProgram::kGroups);
    return data;
  }

  static Vector point(const Data& inputs) {
    Vector x;
    for (const char* name : {"a", "b", "c", "x", "u"})
      x.insert(x.end(), inputs.at(name).values.begin(), inputs.at(name).values.end());
    return x;
  }

  Random random;
  PlainProgram program;
  std::vector<std::string> operators{"+", "*", "*", "/", "/"};
  std::vector<std::string> functions{"sqrt"};
  Vector powers;
  std::string reduction = "sum";

 private:
  Id gathered() {
    if (random.below(2) == 0) return program.apply("[g]", program.apply("*", groups_, scalar()));
    return program.apply(any_of(functions), program.apply("[g]", groups_));
  }

  std::vector<Id> scalars_;
  std::vector<Id> rows_;
  Id groups_;
};

/// All that a last bit may not change.
std::string kind_of(double x) {
  if (!std::isfinite(x) || x == 0) return std::isnan(x) ? "nan" : fmt::format("{}", x + 0.0);
  return x < 0 ? "negative" : "positive";
}

/// An output in terms of the expression `e`, a bound `t` and the largest `e`.
struct Decision {
  const char* text;
  double (*plain)(double e, double t, double top);
};

const auto kDecisions = std::to_array<Decision>({
    {"e < t", [](double e, double t, double) { return e < t ? 1.0 : 0; }},
    {"select(e == t, 1, -1)", [](double e, double t, double) { return e == t ? 1.0 : -1; }},
    {"e / max(e) == 1", [](double e, double, double top) { return e / top == 1 ? 1.0 : 0; }},
    {"sqrt(e - t)", [](double e, double t, double) { return std::sqrt(e - t); }},
    {"log(1e100 * (t - e))", [](double e, double t, double) { return std::log(1e100 * (t - e)); }},
    {"1 / (e - t)", [](double e, double t, double) { return 1 / (e - t); }},
    {"uniform_lpdf(e, t, 1e300)", [](double e, double t, double) { return e >= t ? -1 : -kInf; }},
    {"exponential_lpdf(e - t, 0.5)", [](double e, double t, double) { return e >= t ? -1 : -kInf; }},
    {"normal_lpdf(0, 0, 1e100 * (e - t))", [](double e, double t, double) { return e > t ? -1 : std::nan(""); }},
});

}  // namespace

void check_ties(const Options& options, std::uint64_t seed, bool with_functions) {
  Generator generator(seed);
  generator.operators.emplace_back("-");
  generator.reduction = "max";
  if (with_functions) {
    // Never both, since the logarithm of a link is better than the plain one, and not equal to it.
    generator.functions = {"sqrt", seed % 2 == 0 ? "exp" : "log1p", "sin"};
    generator.powers = {0.5, 3, -2, 2.5, 11};
  }
  Id e = 0;
  Data inputs;
  Vector plain;
  do {
    e = generator.program.apply("*", generator.rows(3), generator.scalar());
    inputs = generator.inputs([&](std::size_t length) { return generator.random.vector(length, 0.5, 3); });
    plain = generator.program.values(inputs).back();
  } while (!std::ranges::all_of(plain, [](double x) { return std::abs(x) > 1e-30 && std::abs(x) < 1e30; }));

  Vector bounds = plain;
  for (std::size_t row = 1; row < kRows; row += 2)
    bounds[row] = std::nextafter(plain[row], row % 4 == 1 ? kInf : -kInf);
  inputs["t"] = bounds;
  const Decision& decision = kDecisions[seed % kDecisions.size()];
  const std::string text =
      fmt::format("{}data t[N]\ne = {}\noutput f = {}", generator.program.text(), PlainProgram::name(e), decision.text);
  CAPTURE(seed, text, describe(options));
  const Vector actual = Caller(Compiled(parse(text), options).bind(inputs)).value(Generator::point(inputs));
  for (std::size_t row = 0; row < kRows; ++row) {
    CAPTURE(row, plain[row], bounds[row]);
    REQUIRE(kind_of(actual[row]) == kind_of(decision.plain(plain[row], bounds[row], std::ranges::max(plain))));
  }
}

int check_scales(const Options& options, std::uint64_t seed) {
  constexpr int kPoints = 150;
  Generator generator(seed);
  generator.functions.emplace_back("log1p");
  PlainProgram& program = generator.program;
  Id objective = program.apply("sum", generator.rows(4));
  if (seed % 3 == 1) objective = program.apply("log1p", objective);
  if (seed % 3 == 2) objective = program.apply("/", generator.scalar(), objective);
  const std::string text = fmt::format("{}output f = {}", program.text(), PlainProgram::name(objective));
  CAPTURE(seed, text, describe(options));
  const Compiled compiled(parse(text), options);

  int compared = 0;
  for (int attempt = 0; attempt < kPoints; ++attempt) {
    const Data inputs = generator.inputs([&](std::size_t length) {
      const auto scale = generator.any_of<double>({1e-250, 1e-170, 1e-100, 1e-15, 1, 1e15, 1e100, 1e170, 1e307});
      return generator.random.vector(length, scale, 3 * scale);
    });
    const std::vector<Vector> values = program.values(inputs);
    const auto [entries, magnitudes, is_ordinary] = program.gradient(values);
    if (!is_ordinary) continue;
    ++compared;
    const Vector x = Generator::point(inputs);
    CAPTURE(x[0], x[1], x[2], x[3], x.back(), inputs.at("d").values[0], inputs.at("k").values[0]);
    Workspace workspace(compiled.bind(inputs));
    Vector gradient = unwritten(x.size());
    const double expected = values.back().front();
    for (const double value : {workspace.value(x), workspace.gradient(x, gradient)})
      REQUIRE(std::abs(value - expected) <= 1e-13 * expected);
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (std::abs(gradient[i] - entries[i]) <= 1e-13 * magnitudes[i]) continue;
      FAIL(fmt::format("entry {} of the gradient is {}, expected {}", i, gradient[i], entries[i]));
    }
  }
  return compared;
}

}  // namespace vecfuse::test

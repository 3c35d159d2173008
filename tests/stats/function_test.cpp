#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "tests/stats/function_table.hpp"
#include "tests/support/catch.hpp"

namespace vecfuse::test {
namespace {

// The absolute bound holds only this close to a zero.
constexpr double kNearZero = 4;

struct Worst {
  double error = 0;
  Point at;

  void note(double candidate, const Point& point) {
    if (candidate > error) *this = {candidate, point};
  }
};

struct Errors {
  Worst ulp;
  Worst absolute;
};

// A function's exact values at some points.
class Survey {
 public:
  Survey(const Function& function, std::size_t random_count) : function_(function), points_(special_points(function)) {
    for (const Point& point : random_points(function, random_count)) points_.push_back(point);
    Real::use_bits(128);
    for (const Point& point : points_) exact_.push_back(function.formula({point.begin(), point.end()}));
  }

  void check(const Backend& backend, const std::vector<Role>& roles, Errors& errors) const {
    const std::vector<double> computed = Evaluator(function_.expression, roles, backend.options).values(points_);
    for (std::size_t i = 0; i < points_.size(); ++i) {
      if (function_.bound == Bound::UlpOrAbsolute && std::isfinite(computed[i]) && abs(exact_[i]) < kNearZero)
        errors.absolute.note(static_cast<double>(abs(computed[i] - exact_[i])), points_[i]);
      else
        errors.ulp.note(ulp_error(computed[i], exact_[i]), points_[i]);
    }
    INFO(function_.name << " on " << backend.name << ": worst ULP at " << show(errors.ulp.at)
                        << ", worst absolute error at " << show(errors.absolute.at));
    CHECK(errors.ulp.error <= function_.max_ulp);
    CHECK(errors.absolute.error <= kAbsoluteBound);
  }

 private:
  const Function& function_;
  std::vector<Point> points_;
  std::vector<Real> exact_;
};

std::vector<double> exact_derivatives(const Function& function, const std::vector<std::size_t>& arguments) {
  std::vector<double> values;
  for (const Point& point : function.slope_points) {
    use_bits_for_derivatives(point);
    values.push_back(static_cast<double>(derivative(function.formula, point, arguments)));
  }
  return values;
}

void check_relative(const std::vector<double>& computed, const std::vector<double>& exact,
                    const std::vector<Point>& points) {
  for (std::size_t i = 0; i < points.size(); ++i) {
    INFO("at " << show(points[i]) << ": computed, exact = " << show({computed[i], exact[i]}));
    CHECK(std::abs(computed[i] - exact[i]) <= 1e-13 * std::abs(exact[i]));
  }
}

std::vector<double> column(const std::vector<Point>& rows, std::size_t index) {
  std::vector<double> values;
  values.reserve(rows.size());
  for (const Point& row : rows) values.push_back(row[index]);
  return values;
}

}  // namespace

TEST_CASE("functions of vectors keep their bounds on every strategy and width") {
  for (const Function& function : functions()) {
    const Survey survey(function, 2000);
    for (const Backend& backend : backends_at_every_width()) {
      Errors errors;
      survey.check(backend, std::vector(function.arity, Role::Vector), errors);
    }
  }
}

TEST_CASE("functions of scalars keep their bounds on every strategy") {
  for (const Function& function : functions()) {
    const Survey survey(function, 200);
    for (const Backend& backend : backends()) {
      Errors errors;
      survey.check(backend, std::vector(function.arity, Role::Scalar), errors);
    }
  }
}

TEST_CASE("exp and log of a scalar keep their bounds in every entry of their tables") {
  for (const char* name : {"exp", "log", "log1p"}) {
    Function function = *std::ranges::find(functions(), name, &Function::name);
    function.hard_point = [](Draws& draws) { return Point{draws.uniform(-1, 2)}; };
    function.max_ulp = 1;
    const Survey survey(function, 4000);
    for (const Backend& backend : backends_at_every_width()) {
      Errors errors;
      if (backend.options.strategy == Strategy::Jit) survey.check(backend, {Role::Scalar}, errors);
    }
  }
}

TEST_CASE("pow keeps its bound where the logarithm of its base leaves the loop") {
  const Survey survey(*std::ranges::find(functions(), "pow", &Function::name), 400);
  for (const Backend& backend : backends()) {
    for (const std::vector<Role>& roles : {std::vector{Role::Data, Role::Scalar}, {Role::Scalar, Role::Data}}) {
      Errors errors;
      survey.check(backend, roles, errors);
    }
  }
}

TEST_CASE("sin and cos stay within 1 at their peaks, and a first power is exact") {
  std::vector<Point> quarter_turns;
  std::vector<Point> first_powers;
  for (int k = 1; k <= 1000; ++k) {
    quarter_turns.push_back({k * std::numbers::pi / 2});
    first_powers.push_back({static_cast<double>(k), 1});
  }
  const Expression larger_wave = [](const auto& x) { return max(abs(sin(x[0])), abs(cos(x[0]))); };
  const Expression power = [](const auto& x) { return pow(x[0], x[1]); };
  for (const auto& [name, options] : backends_at_every_width()) {
    INFO(name);
    CHECK(std::ranges::max(Evaluator(larger_wave, {Role::Vector}, options).values(quarter_turns)) == 1);
    CHECK(Evaluator(power, {Role::Vector, Role::Vector}, options).values(first_powers) == column(first_powers, 0));
  }
}

TEST_CASE("a constant whole power keeps the bound of pow, though it becomes multiplications") {
  for (const int power : {-100, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 12, 63, 1000, 1 << 20, (1 << 20) + 1}) {
    const double reach = 330.0 / std::max(std::abs(power), 2);
    const Function function{
        .name = fmt::format("x^{}", power),
        .arity = 1,
        .expression = [=](const auto& x) { return pow(x[0], power); },
        .formula = [=](const auto& x) { return pow(x[0], power); },
        .max_ulp = 4,
        .bound = Bound::Ulp,
        .hard_point = [=](Draws& draws) { return Point{draws.sign() * draws.magnitude(-reach, reach)}; }};
    const Survey survey(function, 2000);
    for (const Backend& backend : backends_at_every_width()) {
      Errors errors;
      survey.check(backend, {Role::Vector}, errors);
    }
  }
}

TEST_CASE("a whole power is exact where it can be, and keeps the sign of a zero") {
  const std::vector<Point> bases{{-3}, {1.5}, {10}, {0.0}, {-0.0}};
  const Expression constant = [](const auto& x) { return pow(x[0], 11); };
  const Expression computed = [](const auto& x) { return pow(x[0], 0 * x[0] + 11); };
  for (const auto& [name, options] : backends_at_every_width()) {
    for (const Expression& power : {constant, computed}) {
      INFO(name);
      CHECK(show(Evaluator(power, {Role::Vector}, options).values(bases)) ==
            show({-177147, 177147.0 / 2048, 1e11, 0.0, -0.0}));
    }
  }
}

TEST_CASE("first and second derivatives are accurate by relative error, in the tails too") {
  for (const Function& function : functions()) {
    const std::vector<Point>& points = function.slope_points;
    std::vector<std::pair<std::string, Evaluator>> evaluators;
    for (const Backend& backend : backends())
      evaluators.emplace_back(
          backend.name, Evaluator(function.expression, std::vector(function.arity, Role::Vector), backend.options));
    for (std::size_t i = 0; i < function.arity; ++i) {
      const std::vector<double> slopes = exact_derivatives(function, {i});
      for (const auto& [name, evaluator] : evaluators) {
        INFO(function.name << " on " << name << ", slope in argument " << i);
        check_relative(column(evaluator.gradients(points), i), slopes, points);
        check_relative(evaluator.forward_slopes(points, i), slopes, points);
      }
      for (std::size_t j = 0; j < function.arity; ++j) {
        const std::vector<double> curvatures = exact_derivatives(function, {i, j});
        for (const auto& [name, evaluator] : evaluators) {
          INFO(function.name << " on " << name << ", second derivative in arguments " << i << " and " << j);
          check_relative(column(evaluator.hessian_rows(points, j), i), curvatures, points);
        }
      }
    }
  }
}

TEST_CASE("the table of errors in docs/functions.md", "[.ulp-table]") {
  std::string header = "| Function | Bound |";
  std::string rule = "|---|--:|";
  for (const Backend& backend : backends()) {
    header += fmt::format(" `{}` |", backend.name);
    rule += "--:|";
  }
  fmt::print("{} Near a zero |\n{}--:|\n", header, rule);
  for (const Function& function : functions()) {
    const Survey survey(function, 200'000);
    std::map<Strategy, Errors> by_strategy;
    for (const Backend& backend : backends_at_every_width())
      survey.check(backend, std::vector(function.arity, Role::Vector), by_strategy[*backend.options.strategy]);
    fmt::print("| `{}` | {} |", function.name, function.max_ulp);
    double absolute = 0;
    for (const auto& [strategy, errors] : by_strategy) {
      fmt::print(" {:.2f} |", errors.ulp.error);
      absolute = std::max(absolute, errors.absolute.error);
    }
    fmt::print(" {} |\n", function.bound == Bound::Ulp ? "" : fmt::format("{:.1e}", absolute));
  }
}

}  // namespace vecfuse::test

#include <fmt/format.h>

#include <cmath>

#include "tests/stats/evaluate.hpp"
#include "tests/stats/real.hpp"
#include "tests/support/catch.hpp"

namespace vecfuse::test {
namespace {

/// The textbook's continued fraction, by Lentz's method.
Real beta_fraction(const Real& a, const Real& b, const Real& x) {
  Real c = 1;
  Real d = 1 / (1 - (a + b) * x / (a + 1));
  Real product = d;
  for (double m = 1;; ++m) {
    const Real before = product;
    for (const Real& term : {m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)),
                             -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))}) {
      d = 1 / (1 + term * d);
      c = 1 + term / c;
      product = product * c * d;
    }
    if (!(1e-90 < abs(product / before - 1))) return product / a;
  }
}

Real log_beta_i(const Real& a, const Real& b, const Real& odds) {
  const Real front = a * log(odds) - (a + b) * log1p(odds) - lbeta(a, b);
  if (odds < (a + 1) / (b + 1)) return front + log(beta_fraction(a, b, odds / (1 + odds)));
  return log1p(-exp(front) * beta_fraction(b, a, 1 / (1 + odds)));
}

/// Beside this shape, the beta function is the gamma function to far more digits than are checked.
constexpr double kEndless = 1e60;

struct Case {
  Expression expression;
  Formula formula;
  std::vector<Point> points;
};

/// Each derivative is taken relative to its arguments, and an error counts relative to what their rounding would do.
void check(const Case& tested) {
  constexpr double kBound = 2e-14;
  const std::size_t arity = tested.points.front().size();
  struct Computed {
    std::string name;
    std::vector<double> values;
    std::vector<Point> gradients;
    std::vector<std::vector<Point>> hessians;
  };
  std::vector<Computed> all;
  for (const auto& [name, options] : backends()) {
    const Evaluator evaluator(tested.expression, std::vector(arity, Role::Vector), options);
    all.push_back({name, evaluator.values(tested.points), evaluator.gradients(tested.points)});
    for (std::size_t j = 0; j < arity; ++j) all.back().hessians.push_back(evaluator.hessian_rows(tested.points, j));
  }
  Real::use_bits(640);
  for (std::size_t row = 0; row < tested.points.size(); ++row) {
    const Point& at = tested.points[row];
    const auto exact = static_cast<double>(tested.formula({at.begin(), at.end()}));
    Point slopes;
    double bound = kBound;
    for (std::size_t i = 0; i < arity; ++i) {
      slopes.push_back(static_cast<double>(derivative(tested.formula, at, {i}) * at[i]));
      bound += kBound * std::abs(slopes[i] / exact);
    }
    const auto compare = [&](const std::string& what, auto computed, double expected, double scale) {
      for (const Computed& results : all) {
        INFO(what << " on " << results.name << " at " << show(at) << ": " << show({computed(results), expected}));
        CHECK(std::abs(computed(results) - expected) <= bound * std::abs(scale));
      }
    };
    compare("value", [&](const Computed& c) { return c.values[row]; }, exact, exact);
    for (std::size_t i = 0; i < arity; ++i) {
      const auto slope = [&](const Computed& c) { return c.gradients[row][i] * at[i]; };
      compare(fmt::format("slope {}", i), slope, slopes[i], slopes[i]);
      for (std::size_t j = 0; j <= i; ++j) {
        const auto curvature = static_cast<double>(derivative(tested.formula, at, {i, j}) * at[i] * at[j]);
        const double scale = std::abs(curvature) + std::abs(slopes[i]) + std::abs(slopes[j]);
        for (const auto& order : {std::pair(i, j), std::pair(j, i)}) {
          const auto entry = [&](const Computed& c) {
            return c.hessians[order.first][row][order.second] * at[i] * at[j];
          };
          compare(fmt::format("curvature {}, {}", order.first, order.second), entry, curvature, scale);
        }
      }
    }
  }
}

/// The series, both fractions, the Taylor series near a large mean, and the power at a tiny x.
const std::vector<Point>& gamma_points() {
  static const std::vector<Point> points{{1e-10, 1e-5}, {1e-10, 1.4}, {1e-10, 30},       {0.3, 1e-30},
                                         {0.3, 0.2},    {1, 1.97},    {2, 1e-100},       {3, 2.5},
                                         {3, 7},        {4.5, 600},   {99, 100},         {150, 149},
                                         {4000, 4100},  {1e4, 9000},  {1e10, 1.0001e10}, {1e10, 9.998e9}};
  return points;
}

std::vector<Point> with(std::vector<Point> points, const std::vector<Point>& more) {
  points.insert(points.end(), more.begin(), more.end());
  return points;
}

TEST_CASE("the reference for the incomplete functions agrees with MPFR's") {
  Real::use_bits(640);
  for (const Point& at : {Point{0.3, 0.2}, {3, 7}, {150, 149}}) {
    Real upper;
    mpfr_gamma_inc(upper.get(), Real(at[0]).get(), Real(at[1]).get(), MPFR_RNDN);
    CHECK(abs(log(upper) - lgamma(Real(at[0])) - log_beta_i(kEndless, at[0], Real(kEndless) / at[1])) < 1e-50);
  }
}

TEST_CASE("the logarithms of the incomplete gamma functions and their derivatives hold in both tails") {
  check({[](const auto& x) { return log(gamma_p(x[0], x[1])); },
         [](const auto& x) { return log_beta_i(x[0], kEndless, x[1] / kEndless); },
         with(gamma_points(), {{1e5, 3}, {1e20, 1e19}})});
  check({[](const auto& x) { return log(gamma_q(x[0], x[1])); },
         [](const auto& x) { return log_beta_i(kEndless, x[0], kEndless / x[1]); },
         with(gamma_points(), {{2.5, 1e5}, {1e-10, 1e12}, {1e20, 1e21}})});
}

TEST_CASE("the logarithm of the incomplete beta function and its derivatives hold in both tails") {
  check({[](const auto& x) { return log(inc_beta(x[0], x[1], x[2])); },
         [](const auto& x) { return log_beta_i(x[0], x[1], x[2] / (1 - x[2])); },
         {{1e-10, 1e-9, 0.3},
          {1e-10, 3, 0.2},
          {3, 1e-10, 0.2},
          {3, 1e-10, 0.9},
          {0.5, 0.5, 0.7},
          {2, 3, 0.25},
          {2, 3, 0.75},
          {2.5, 1, 1e-40},
          {0.5, 1e10, 1e-10},
          {0.5, 1e10, 6e-8},
          {1e10, 0.5, 0.999},
          {300, 500, 0.38},
          {2e3, 1e9, 2e-6},
          {1e10, 2e10, 0.333},
          {1e10, 1e10, 0.50002},
          {40, 900, 0.5}}});
}

TEST_CASE("the incomplete functions take the logarithm of their argument from its link") {
  check({[](const auto& x) { return log(inc_beta(x[0], x[1], logistic(x[2]))); },
         [](const auto& x) { return log_beta_i(x[0], x[1], exp(x[2])); },
         {{2.5, 3, -1000}, {2.5, 3, 100}, {2.5, 1e-3, 1000}, {2.5, 3, 0.5}}});
  check({[](const auto& x) { return log(1 - gamma_p(x[0], exp(x[1]))); },
         [](const auto& x) { return log_beta_i(kEndless, x[0], kEndless / exp(x[1])); },
         {{1e-3, -1000}, {2.5, 5}}});
}

TEST_CASE("the incomplete functions at huge shapes, at the ends of their range and outside it") {
  const Expression lower = [](const auto& x) { return gamma_p(x[0], x[1]); };
  const Expression upper = [](const auto& x) { return gamma_q(x[0], x[1]); };
  const Expression beta = [](const auto& x) { return inc_beta(x[0], x[1], x[2]); };
  const std::vector<Point> gamma_ends{{2.5, 0}, {3, 0}, {3, kInf}};
  const std::vector<Point> gamma_faults{{0, 1}, {-1, 1}, {kInf, 1}, {kNan, 1}, {1, -1}, {1, kNan}, {-1, 0}, {0, kInf}};
  const std::vector<Point> beta_ends{{2.5, 3, 0}, {2.5, 3, 1}};
  const std::vector<Point> beta_faults{{0, 1, 0.5}, {1, -1, 0.5}, {kInf, 1, 0.5}, {1, kInf, 0.5}, {1, 1, -1e-30},
                                       {1, 1, 1.5}, {1, 1, kNan}, {-1, 1, 1},     {1, 1, kInf},   {1, 1, -kInf}};
  for (const auto& [name, options] : backends()) {
    INFO(name);
    const Evaluator p(lower, std::vector(2, Role::Vector), options);
    const Evaluator q(upper, std::vector(2, Role::Vector), options);
    const Evaluator i(beta, std::vector(3, Role::Vector), options);
    CHECK(p.values(gamma_ends) == Point{0, 0, 1});
    CHECK(q.values(gamma_ends) == Point{1, 1, 0});
    CHECK(i.values(beta_ends) == Point{0, 1});
    CHECK(p.gradients({{1, 0}, {0.5, 0}, {1.5, 0}}) == std::vector<Point>{{0, 1}, {0, kInf}, {0, 0}});
    CHECK(q.gradients({{1, 0}, {0.5, 0}}) == std::vector<Point>{{0, -1}, {0, -kInf}});
    CHECK(i.gradients({{1, 3, 0}, {4, 1, 1}, {4, 0.5, 1}}) == std::vector<Point>{{0, 0, 3}, {0, 0, 4}, {0, 0, kInf}});
    CHECK(std::isnan(p.hessian_rows({{2, 0}}, 1)[0][1]));
    for (const Evaluator* gamma : {&p, &q}) {
      CHECK(gamma->gradients(gamma_ends) == std::vector(3, Point{0, 0}));
      for (const std::size_t k : {0, 1}) CHECK(gamma->hessian_rows(gamma_ends, k) == std::vector(3, Point{0, 0}));
      for (const double value : gamma->values(gamma_faults)) CHECK(std::isnan(value));
      for (const double value : gamma->values({{1e40, 1e40}, {1e300, 1e300}})) CHECK(std::abs(value - 0.5) < 1e-15);
    }
    CHECK(i.gradients(beta_ends) == std::vector(2, Point{0, 0, 0}));
    for (const std::size_t k : {0, 1, 2}) CHECK(i.hessian_rows(beta_ends, k) == std::vector(2, Point{0, 0, 0}));
    for (const double value : i.values(beta_faults)) CHECK(std::isnan(value));
    for (const double value : i.values({{1e300, 1e300, 0.5}, {1e-300, 1e-300, 0.5}}))
      CHECK(std::abs(value - 0.5) < 1e-15);
  }
}

}  // namespace
}  // namespace vecfuse::test

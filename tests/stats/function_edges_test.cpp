// What the functions promise beyond their bounds: exact values, edges and links.

#include <cmath>
#include <numbers>
#include <tuple>

#include "tests/stats/evaluate.hpp"
#include "tests/stats/real.hpp"
#include "tests/support/catch.hpp"

namespace vecfuse::test {
namespace {

Evaluator on_vectors(const Expression& expression, std::size_t arity, const Options& options) {
  return {expression, std::vector(arity, Role::Vector), options};
}

/// The value and the gradient, by relative error.
void check(const Expression& expression, const Formula& formula, const std::vector<Point>& points) {
  const std::size_t arity = points.front().size();
  Real::use_bits(400);
  for (const auto& [name, options] : backends()) {
    const Evaluator evaluator = on_vectors(expression, arity, options);
    const std::vector<double> values = evaluator.values(points);
    const std::vector<Point> gradients = evaluator.gradients(points);
    for (std::size_t row = 0; row < points.size(); ++row) {
      const Point& at = points[row];
      const auto compare = [&](double computed, const Real& exact) {
        INFO(name << " at " << show(at) << ": " << show({computed, static_cast<double>(exact)}));
        CHECK(std::abs(computed - static_cast<double>(exact)) <= 1e-13 * std::abs(static_cast<double>(exact)));
      };
      compare(values[row], formula({at.begin(), at.end()}));
      for (std::size_t i = 0; i < arity; ++i) compare(gradients[row][i], derivative(formula, at, {i}));
    }
  }
}

TEST_CASE("log2 and log10 are exact at the powers of their bases") {
  std::vector<Point> twos;
  std::vector<Point> tens;
  Point two_exponents;
  Point ten_exponents;
  for (int k = -1074; k < 1024; ++k) {
    twos.push_back({std::ldexp(1.0, k)});
    two_exponents.push_back(k);
  }
  for (int k = 0; k <= 22; ++k) {
    tens.push_back({k == 0 ? 1 : 10 * tens.back()[0]});
    ten_exponents.push_back(k);
  }
  for (const auto& [name, options] : backends_at_every_width()) {
    INFO(name);
    CHECK(on_vectors([](const auto& x) { return log2(x[0]); }, 1, options).values(twos) == two_exponents);
    CHECK(on_vectors([](const auto& x) { return log10(x[0]); }, 1, options).values(tens) == ten_exponents);
  }
}

TEST_CASE("what feeds floor, ceil, sign or the edge of a domain is computed as written") {
  // 49 * (1 / 49) is below 1, and 0.1 * 10 is above 1 unless it is rounded.
  const std::vector<std::pair<Expression, double>> cases{
      {[](const auto& x) { return floor(x[0] / x[1]); }, 1},
      {[](const auto& x) { return ceil(-x[0] / x[1]); }, -1},
      {[](const auto& x) { return sign(x[2] * 10 - 1); }, 0},
      {[](const auto& x) { return ceil(x[2] * 10 - 1); }, 0},
      {[](const auto& x) { return acos(x[0] / x[1]); }, 0},
      {[](const auto& x) { return acosh(x[0] / x[1]); }, 0},
      {[](const auto& x) { return atanh(x[0] / x[1]); }, kInf},
      {[](const auto& x) { return ndtri(x[0] / x[1]); }, kInf},
      {[](const auto& x) { return log_diff_exp(1, x[2] * 10); }, -kInf}};
  for (const auto& [name, options] : backends()) {
    for (std::size_t k = 0; k < cases.size(); ++k) {
      INFO(name << ", case " << k);
      const Evaluator evaluator(cases[k].first, {Role::Vector, Role::Data, Role::Vector}, options);
      CHECK(evaluator.values(std::vector(9, Point{49, 49, 0.1})) == Point(9, cases[k].second));
    }
  }
}

TEST_CASE("the sign of a zero is kept") {
  const std::vector<Point> zeros{{0.0}, {-0.0}};
  for (const auto& [name, options] : backends()) {
    INFO(name);
    for (Value (*function)(Value) : std::initializer_list<Value (*)(Value)>{vecfuse::floor, ceil, sign, vecfuse::asin,
                                                                            vecfuse::asinh, vecfuse::atanh})
      CHECK(show(on_vectors([=](const auto& x) { return function(x[0]); }, 1, options).values(zeros)) == "(0, -0)");
    CHECK(show(on_vectors([](const auto& x) { return atan2(x[0], 1); }, 1, options).values(zeros)) == "(0, -0)");
  }
}

TEST_CASE("the slopes at the ends of a domain are their limits") {
  const std::vector<std::tuple<Value (*)(Value), double, double>> cases{
      {vecfuse::asin, 1, kInf}, {vecfuse::acos, -1, -kInf}, {vecfuse::acosh, 1, kInf}, {vecfuse::atanh, -1, kInf},
      {ndtri, 0, kInf},         {ndtri, 1, kInf},           {vecfuse::asinh, kInf, 0}, {vecfuse::acosh, kInf, 0},
      {erfcx, kInf, 0},         {vecfuse::ndtr, -kInf, 0},  {vecfuse::ndtr, kInf, 0},  {sign, 0, 0}};
  for (const auto& [name, options] : backends()) {
    for (const auto& [function, at, slope] : cases) {
      INFO(name << " at " << at);
      const Expression expression = [f = function](const auto& x) { return f(x[0]); };
      CHECK(on_vectors(expression, 1, options).gradients({{at}})[0][0] == slope);
    }
  }
}

TEST_CASE("the logarithms of ndtr and of its complement keep the tails, in any base") {
  const std::vector<Point> points{{-1e4}, {-40}, {-3}, {0.5}, {9}};
  const Formula exact = [](const auto& x) { return log(ndtr(x[0])); };
  check([](const auto& x) { return log(ndtr(x[0])); }, exact, points);
  check([](const auto& x) { return log(1 - ndtr(-x[0])); }, exact, points);
  check([](const auto& x) { return log1p(-ndtr(-x[0])); }, exact, points);
  check([](const auto& x) { return log2(ndtr(x[0])) * std::numbers::ln2; }, exact, points);
  check([](const auto& x) { return log10(ndtr(x[0])) * std::numbers::ln10; }, exact, points);
}

TEST_CASE("log_mix has its true value and slopes at weights of 0 and 1, and takes a link") {
  const auto mix = [](const Real& weight, const Real& a, const Real& b) {
    return log(weight * exp(a) + (1 - weight) * exp(b));
  };
  check([](const auto& x) { return log_mix(x[0], x[1], x[2]); }, [&](const auto& x) { return mix(x[0], x[1], x[2]); },
        {{0.3, -1, -2}, {0, -1, -2}, {1, -1, -2}, {1e-30, 50, -2}, {0.5, -2000, -2001}, {1 - 1e-15, -40, -1}});
  check([](const auto& x) { return log_mix(logistic(x[0]), x[1], x[2]); },
        [&](const auto& x) { return mix(logistic(x[0]), x[1], x[2]); },
        {{0.3, -1, -2}, {50, -70, -2}, {-800, 799, -2}});
  for (const auto& [name, options] : backends()) {
    INFO(name);
    const Evaluator evaluator = on_vectors([](const auto& x) { return log_mix(x[0], x[1], x[2]); }, 3, options);
    CHECK(evaluator.values({{0, 900, -2}, {1, -1, 900}, {0.5, -kInf, -kInf}}) == Point{-2, -1, -kInf});
    for (const double value : evaluator.values({{-0.1, 0, 0}, {1.1, 0, 0}})) CHECK(std::isnan(value));
  }
}

}  // namespace
}  // namespace vecfuse::test

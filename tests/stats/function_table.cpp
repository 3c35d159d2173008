#include "tests/stats/function_table.hpp"

#include <cmath>
#include <limits>
#include <numbers>

// One name for the builder's function and for its reference.
#define UNARY(f) #f, 1, [](const auto& x) { return f(x[0]); }, [](const auto& x) { return f(x[0]); }
#define BINARY(f) #f, 2, [](const auto& x) { return f(x[0], x[1]); }, [](const auto& x) { return f(x[0], x[1]); }

namespace vecfuse::test {
namespace {

using Sampler = std::function<Point(Draws&)>;

Real sinh(const Real& x) { return (expm1(x) - expm1(-x)) / 2; }
Real cosh(const Real& x) { return (exp(x) + exp(-x)) / 2; }

Real ceil(const Real& x) { return -floor(-x); }
Real sign(const Real& x) {
  if (0 < x) return 1;
  return x < 0 ? -1 : x;
}

Real erfcx(const Real& x) {
  if (x < 30) return exp(x * x) * erfc(x);
  Real fraction = x;
  for (int k = 150; k > 0; --k) fraction = x + 0.5 * k / fraction;
  return 1 / (sqrt(pi()) * fraction);
}

/// By Halley's method on the logarithm of the distribution function.
Real ndtri(const Real& p) {
  if (p == 0.5) return 0;
  if (0.5 < p) return -ndtri(1 - p);
  if (!(0 < p)) return p == 0 ? -kInf : kNan;
  const Real enough = pow(Real(2), -0.4 * static_cast<double>(mpfr_get_default_prec()));
  Real x = -sqrt(-2 * log(2 * p)) * (1 - 2 * p);
  for (Real step = 1; enough < abs(step); x = x - step) {
    const Real chance = ndtr(x);
    const Real slope = exp(-x * x / 2) / (sqrt(2 * pi()) * chance);
    const Real newton = log(chance / p) / slope;
    step = newton / (1 + newton * (x + slope) / 2);
  }
  return x;
}

Real log_diff_exp(const Real& a, const Real& b) { return b == -kInf ? a : a + log1mexp(b - a); }

double close_to(double centre, Draws& draws) { return centre + draws.sign() * draws.magnitude(-17, 0); }

Sampler between(double low, double high) {
  return [=](Draws& draws) { return Point{draws.uniform(low, high)}; };
}

Sampler around(const std::vector<double>& centres) {
  return [=](Draws& draws) {
    const auto pick = static_cast<std::size_t>(draws.uniform(0, static_cast<double>(centres.size())));
    return Point{close_to(centres[pick], draws)};
  };
}

Sampler either(const Sampler& a, const Sampler& b) {
  return [=](Draws& draws) { return draws.sign() > 0 ? a(draws) : b(draws); };
}

Point near_quarter_turn(Draws& draws) {
  return {close_to(std::floor(draws.magnitude(0, 6)) * std::numbers::pi / 2, draws)};
}

// The result is anywhere from underflow to overflow.
Point pow_in_range(Draws& draws) {
  if (draws.uniform(0, 4) < 1) return {-draws.magnitude(-3, 3), std::round(draws.uniform(-70, 70))};
  // Exponents on both sides of where `jit` leaves its own code, and bases where its logarithm is least accurate.
  if (draws.sign() > 0)
    return {draws.sign() > 0 ? draws.magnitude(-6, 6) : draws.uniform(0.6, 1.6), draws.uniform(-70, 70)};
  const double base = draws.sign() > 0 ? draws.magnitude(-300, 300) : close_to(1, draws);
  return {base, draws.uniform(-750, 715) / std::log(base)};
}

Point logaddexp_near_zero(Draws& draws) {
  const double p = draws.magnitude(-5, 0);
  return {std::log(p), close_to(std::log1p(-p), draws)};
}

Point log_diff_exp_near_zero(Draws& draws) {
  const double b = draws.uniform(-10, 10);
  return {close_to(draws.sign() > 0 ? b : std::log1p(std::exp(b)), draws), b};
}

Point any_pair(Draws& draws) { return {draws.uniform(-2, 2), draws.uniform(-2, 2)}; }

Point probability(Draws& draws) { return {draws.magnitude(draws.sign() > 0 ? -324 : -4, 0)}; }

Point positive_pair(Draws& draws) {
  return {draws.magnitude(-3, 3), draws.sign() > 0 ? draws.magnitude(-3, 3) : draws.magnitude(-300, 308)};
}

std::vector<Point> each(const std::vector<double>& numbers) {
  std::vector<Point> points;
  points.reserve(numbers.size());
  for (const double x : numbers) points.push_back({x});
  return points;
}

std::vector<Point> both_signs(const std::vector<double>& numbers) {
  std::vector<Point> points = each(numbers);
  for (const double x : numbers) points.push_back({-x});
  return points;
}

}  // namespace

const std::vector<Function>& functions() {
  using enum Bound;
  const double ln2 = std::numbers::ln2;
  const Sampler exp_range = either(between(-750, 750), around({0, ln2 / 2, -ln2 / 2, 709.78, -708.4, -745.1, -37}));
  const Sampler angles = either(near_quarter_turn, either(between(-8, 8), between(-1.1e6, 1.1e6)));
  const Sampler gamma_range = either(between(-20, 20), around({0, 1, 2, 1.4616321449683623, -0.504, -2.457, -4, 10}));
  const Sampler hyperbolic_range = either(between(-712, 712), around({0, ln2, -64, 64, 709.78, 710.47}));
  const auto tails = both_signs({0, 1e-20, 0.3, 5, 20, 40, 300});
  const auto waves = both_signs({0, 1e-20, 0.3, 1.5707963, std::numbers::pi, 1e6});
  const auto bells = both_signs({0, 1e-20, 0.3, 5.1, 25.3});
  const auto gammas = each({1e-50, 0.3, 1, 2, 9.9, 10.1, 1e5, 1e27, -0.3, -7.9});
  const Sampler unit_range = either(between(-1, 1), around({0, -1, 1, 0.7}));
  const Sampler steps = either(between(-5, 5), around({0, -1, 3, 0x1p51, -0x1p52, 0x1p53}));
  const auto sines = both_signs({0, 1e-20, 0.3, 0.8, 1 - 1e-15});
  const auto logs = each({1e-100, 0.3, 1, 8, 1e100});
  static const std::vector<Function> table{
      {UNARY(floor), 0, Ulp, steps, both_signs({0.3, 2.5})},
      {UNARY(ceil), 0, Ulp, steps, both_signs({0.3, 2.5})},
      {UNARY(sign), 0, Ulp, steps, both_signs({0.3, 2.5})},
      {UNARY(abs), 0, Ulp, around({0}), both_signs({1e-50, 3})},
      {UNARY(sqrt), 0.5, Ulp, between(0, 4), each({1e-100, 0.3, 1e100})},
      {UNARY(exp), 2, Ulp, exp_range, tails},
      {UNARY(expm1), 2, Ulp, exp_range, tails},
      {UNARY(log), 2, Ulp, around({1, std::numbers::sqrt2, std::numbers::sqrt2 / 2}), each({1e-100, 0.3, 1, 1e100})},
      {UNARY(log1p), 2, Ulp, around({0, -1, -0.29, 0.41, 1}), each({-1 + 1e-15, 0, 1e-20, 0.3, 1e100})},
      {UNARY(log2), 4, Ulp, either(between(0, 4), around({1, 2, 0.125})), logs},
      {UNARY(log10), 4, Ulp, either(between(0, 4), around({1, 10, 0.01})), logs},
      {UNARY(sin), 4, Ulp, angles, waves},
      {UNARY(cos), 4, Ulp, angles, waves},
      {UNARY(tan), 4, Ulp, angles, waves},
      {UNARY(atan), 4, Ulp, either(between(-4, 4), around({0.5, -1, 2})), both_signs({0, 1e-20, 0.3, 1e50})},
      {UNARY(asin), 4, Ulp, unit_range, sines},
      {UNARY(acos), 4, Ulp, unit_range, sines},
      {BINARY(atan2),
       4,
       Ulp,
       any_pair,
       {{1, 2}, {-3, -3}, {0, 1}, {2, 0}, {1e-20, -1}, {1e100, 3e99}, {1e-100, -3e-100}}},
      {UNARY(asinh), 4, Ulp, either(between(-3, 3), around({0, 0x1p28})), both_signs({0, 1e-20, 0.3, 1e5, 1e90})},
      {UNARY(acosh), 4, Ulp, either(between(1, 3), around({1, 0x1p28})), each({1 + 1e-15, 1.3, 1e5, 1e90})},
      {UNARY(atanh), 4, Ulp, unit_range, sines},
      {UNARY(tanh), 4, Ulp, either(between(-20, 20), between(-1, 1)), tails},
      {UNARY(sinh), 4, Ulp, hyperbolic_range, tails},
      {UNARY(cosh), 4, Ulp, hyperbolic_range, tails},
      {UNARY(erf), 4, Ulp, between(-6, 6), bells},
      {UNARY(erfc), 4, Ulp, either(between(-6, 28), between(0, 2)), bells},
      {UNARY(erfcx), 4, Ulp, either(between(-27, 30), either(between(-2, 2), between(9e3, 2e4))),
       each({-25.3, -5.1, -0.3, -1e-20, 0, 0.3, 5.1, 25.3, 9e3, 2e4, 1e90})},
      {UNARY(ndtr), 4, Ulp, either(between(-39, 9), between(-3, 1)), bells},
      {UNARY(ndtri), 4, Ulp, either(probability, either(between(0, 1), around({0.5, 1, 0.0351}))),
       each({1e-100, 0.01, 0.3, 0.5, 0.5 + 1e-12, 0.9, 1 - 1e-15})},
      {UNARY(lgamma), 4, UlpOrAbsolute, gamma_range, gammas},
      {UNARY(digamma), 4, UlpOrAbsolute, gamma_range, gammas},
      {UNARY(logistic), 4, Ulp, exp_range, tails},
      {UNARY(softplus), 4, Ulp, exp_range, tails},
      {UNARY(logit), 4, Ulp, either(between(0, 1), around({0, 1.0 / 3, 0.5, 1})),
       each({1e-100, 0.2, 0.5, 0.7, 1 - 1e-15})},
      {UNARY(log1mexp), 4, Ulp, either(between(-750, 0), around({0, -ln2})), each({-1e-100, -0.3, -ln2, -40, -600})},
      {BINARY(pow), 4, Ulp, pow_in_range, {{0.3, 2.5}, {1e-50, 1.5}, {1e50, -2.25}, {1 + 1e-12, 1e12}, {3, 0}, {3, 1}}},
      {BINARY(logaddexp), 4, UlpOrAbsolute, logaddexp_near_zero, {{1, 2}, {3, 3}, {0, 40}, {300, -300}, {-1e4, -1e4}}},
      {BINARY(log_diff_exp),
       4,
       UlpOrAbsolute,
       log_diff_exp_near_zero,
       {{2, 1}, {0, -40}, {300, -300}, {1e-10, 0}, {-1e4, -1.0001e4}}},
      {BINARY(xlogy), 4, Ulp, positive_pair, {{2, 0.3}, {-1e20, 1e-50}, {1e-20, 1e50}, {3, 1}}},
      {BINARY(lbeta),
       4,
       UlpOrAbsolute,
       positive_pair,
       {{1, 1}, {0.3, 12}, {1e16, 1}, {1e-12, 2}, {1e-8, 1e-9}, {1e9, 3e9}}},
  };
  return table;
}

std::vector<Point> special_points(const Function& function) {
  using Limits = std::numeric_limits<double>;
  auto singles = both_signs({0, Limits::denorm_min(), Limits::min(), 0.5, 1, 2, 3, Limits::max(), kInf, kNan});
  if (function.arity == 1) return singles;
  std::vector<Point> pairs;
  for (const Point& a : singles)
    for (const Point& b : singles) pairs.push_back({a[0], b[0]});
  return pairs;
}

std::vector<Point> random_points(const Function& function, std::size_t count) {
  Draws draws;
  const auto signed_magnitudes = [&](double low, double high) {
    Point point(function.arity);
    for (double& x : point) x = draws.sign() * draws.magnitude(low, high);
    return point;
  };
  std::vector<Point> points;
  while (points.size() < count) {
    points.push_back(signed_magnitudes(-324, 308.25));
    points.push_back(signed_magnitudes(-3, 3));
    points.push_back(function.hard_point(draws));
    points.push_back(function.hard_point(draws));
  }
  return points;
}

}  // namespace vecfuse::test

// The table's rows for the distribution functions.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tests/stats/density_table.hpp"
#include "vecfuse/densities.hpp"

namespace vecfuse::test {
namespace {

/// The probability of one tail, which is not so near 1 that the other is lost.
struct Tail {
  bool is_upper;
  Real chance;

  Tail opposite() const { return {!is_upper, chance}; }
  Real logarithm(bool of_upper) const { return of_upper == is_upper ? log(chance) : log1p(-chance); }
};

// Where a series is cut off, and which formula is taken, goes by doubles. So it is the same at all the points of a
// difference, and the error of the cut is smooth.
namespace exact {

using R = const Real&;

double rounded(R x) { return static_cast<double>(x); }

/// The textbook's continued fraction, by Lentz's method.
Real incomplete_beta(R a, R b, R odds) {
  const Real x = odds / (1 + odds);
  Real above = 1;
  Real below = 1 / (1 - (a + b) * x / (a + 1));
  Real fraction = below;
  const auto step = [&](R term) {
    below = 1 / (1 + term * below);
    above = 1 + term / above;
    fraction = fraction * above * below;
  };
  // The complement is as small as a is. Near a whole b the terms are small, but their derivatives are not.
  double tolerance = 1e-22 * std::min(1.0, rounded(a));
  for (int m = 1; std::abs(rounded(above * below - 1)) > tolerance || m == 1; ++m) {
    step(m * (b - m) * x / ((a + (2 * m - 1)) * (a + 2 * m)));
    step(-(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + (2 * m + 1))));
    if (b == m) break;
    tolerance *= std::min(1.0, std::abs(rounded(b - m)));
  }
  return exp(-a * log1p(1 / odds) - b * log1p(odds) - lbeta(a, b)) * fraction / a;
}

Tail beta_at_odds(R a, R b, R odds) {
  // The margin favours the side on which the fraction is quick for one huge shape.
  const double margin = rounded(a) < rounded(b) ? 1 + 8 / (1 + rounded(a)) : 1 / (1 + 8 / (1 + rounded(b)));
  const bool is_upper = rounded(odds * (b + 1) / (a + 1)) > margin;
  return {is_upper, is_upper ? incomplete_beta(b, a, 1 / odds) : incomplete_beta(a, b, odds)};
}

Tail of_hazard(R hazard) { return hazard < 1 ? Tail{false, -expm1(-hazard)} : Tail{true, exp(-hazard)}; }

Real normal_tail(R h) { return erfc(h / sqrt(Real(2))) / 2; }

/// Owen's T for a <= 1, by his series in the form that has only positive terms.
Real owens_t(R h, R a) {
  const Real share = a * a / (1 + a * a);
  const Real mean = h * h * a * a / 2;
  Real total = 0;
  Real weight = 1;
  Real power = 1;
  Real partial = 1;
  for (int i = 1; i < 4 * rounded(mean) + 200; ++i) {
    total = total + weight * partial;
    weight = weight * (2 * i) / (2 * i + 1);
    power = power * mean / i;
    partial = share * partial + power;
  }
  return a / (1 + a * a) * exp(-h * h / 2 - mean) * total / (2 * pi());
}

/// The skew normal's lower tail at -h, for any h and a that are not far below 0.
Real short_skew_tail(R h, R a) {
  const Real k = a * h;
  if (rounded(k) < 12) {
    if (rounded(a) <= 1) return normal_tail(h) - 2 * owens_t(h, a);
    return 2 * owens_t(k, 1 / a) - normal_tail(k) * (1 - 2 * normal_tail(h));
  }
  // Watson's lemma.
  const Real square = h * h + k * k;
  Real total = 0;
  Real own = 1;
  Real term = 1;
  for (int n = 1; n < 60; ++n) {
    total = total + term;
    own = -own * (n * (2 * n - 1)) / (n * k * k);
    term = own - term * (2 * n) / square;
  }
  return exp(-square / 2) * total / (pi() * a * square);
}

Tail normal(R y, R mu, R sigma) { return {mu < y, normal_tail(abs(y - mu) / sigma)}; }
Tail lognormal(R y, R mu, R sigma) { return normal(log(y), mu, sigma); }
Tail student_t(R y, R nu, R mu, R sigma) {
  if (y == mu) return {false, 0.5};
  const Real z = (y - mu) / sigma;
  const Tail square = beta_at_odds(0.5, nu / 2, z * z / nu);
  return {mu < y, (square.is_upper ? square.chance : 1 - square.chance) / 2};
}
Tail cauchy(R y, R mu, R sigma) { return {mu < y, atan(sigma / abs(y - mu)) / pi()}; }
Tail logistic(R y, R mu, R sigma) { return {mu < y, 1 / (1 + exp(abs(y - mu) / sigma))}; }
Tail double_exponential(R y, R mu, R sigma) { return {mu < y, exp(-abs(y - mu) / sigma) / 2}; }
Tail exponential(R y, R rate) { return of_hazard(rate * y); }
Tail gamma(R y, R a, R rate) {
  constexpr double kLimit = 0x1p100;
  return beta_at_odds(a, kLimit, rate * y / kLimit);
}
Tail inv_gamma(R y, R a, R scale) { return gamma(1 / y, a, scale).opposite(); }
Tail beta(R y, R a, R b) { return beta_at_odds(a, b, y / (1 - y)); }
Tail weibull(R y, R a, R scale) { return of_hazard(pow(y / scale, a)); }
Tail uniform(R y, R lower, R upper) {
  return {upper - y < y - lower, std::min(y - lower, upper - y) / (upper - lower)};
}
Tail gumbel(R y, R mu, R sigma) { return of_hazard(exp((mu - y) / sigma)).opposite(); }
Tail chi_square(R y, R nu) { return gamma(y, nu / 2, 0.5); }
Tail pareto(R y, R y_min, R a) { return of_hazard(a * log(y / y_min)); }
Tail skew_normal(R y, R mu, R sigma, R alpha) {
  const Real z = (y - mu) / sigma;
  const bool is_upper = rounded(z) > 1e-25;
  const Real h = is_upper ? z : -z;
  const Real a = is_upper ? -alpha : alpha;
  return {is_upper, rounded(a) > -1e-25 ? short_skew_tail(h, a) : 2 * normal_tail(h) - short_skew_tail(h, -a)};
}

double next_count(R y) { return std::floor(rounded(y)) + 1; }

Tail binomial(R y, R n, R p) { return beta(p, next_count(y), n - next_count(y) + 1).opposite(); }
Tail poisson(R y, R rate) { return (y < 1 ? of_hazard(rate) : gamma(rate, next_count(y), 1)).opposite(); }
Tail neg_binomial_2(R y, R mu, R phi) { return beta_at_odds(next_count(y), phi, mu / phi).opposite(); }
Tail geometric(R y, R p) { return of_hazard(-next_count(y) * log1p(-p)); }

}  // namespace exact

/// A point at which differences cannot give the slopes of the two tails.
struct Edge {
  Point at;
  double lower;
  double upper;
  Point lower_gradient{};
  Point upper_gradient{};
};

Edge below(const Point& at) { return {at, -kInf, 0, Point(at.size()), Point(at.size())}; }
Edge above(const Point& at) { return {at, 0, -kInf, Point(at.size()), Point(at.size())}; }

struct Family {
  std::string name;
  Expression lcdf;
  Expression lccdf;
  std::function<Tail(const std::vector<Real>&)> tail;
  std::vector<Domain> domains;
  std::vector<Point> ordinary;
  std::vector<Point> extreme;
  std::vector<Edge> edges{};
};

#define FAMILY(f) #f, spread(vecfuse::f##_lcdf), spread(vecfuse::f##_lccdf), spread(exact::f)

std::vector<Family> families() {
  using enum Domain;
  using std::numbers::inv_pi;
  using std::numbers::ln10;
  using std::numbers::ln2;
  const std::vector<Point> centred{{0.3, -1.2, 2.5}, {4, 4, 0.5}, {-7, 1, 3}};
  const std::vector<Edge> infinite_location{above({1, -kInf, 2}), below({1, kInf, 2}), {{1, 0, kInf}, -ln2, -ln2}};
  const double far_cauchy = -200 * ln10 + std::log(inv_pi);

  // clang-format off
  return {
      {FAMILY(normal), {Line, Line, Scale}, centred,
       {{7.5, 0, 1}, {30, 0, 1}, {-11.99, 0, 1}, {-12.01, 0, 1}, {-40, 0, 1}, {-1e4, 1, 2}, {-1e8, 0, 1}},
       {above({1, -kInf, 2}), {{1e300, 0, 1}, 0, -kInf, {0, 0, 0}},
        {{-1e100, 0, 1}, -5e199, 0, {1e100, -1e100, 1e200}, {0, 0, 0}}}},
      {FAMILY(lognormal), {Positive, Line, Scale}, {{0.3, -1.5, 2.5}, {1, 0, 0.5}, {40, 1, 1}},
       {{1e-13, 0, 1}, {1e100, 0, 0.1}, {1e100, 230, 0.01}}, infinite_location},
      {FAMILY(student_t), {Line, Positive, Line, Scale},
       {{0.3, 4, -1.2, 2.5}, {2, 3, 2, 0.5}, {-9, 0.4, 0, 1}, {2, 30, 0, 1}, {-5, 300, 0, 1}},
       {{1e-9, 5, 0, 1}, {0.009, 5, 0, 1}, {0.0092, 5, 0, 1}, {1.5, 1e13, 0, 1}, {-30, 1e9, 0, 1}, {1500, 1e7, 0, 1},
        {1, 1e-10, 0, 1}, {1e30, 3, 0, 1}, {1, 107, 0, 1}, {1, 109, 0, 1}},
       {{{-1e200, 1, 0, 1}, far_cauchy, -inv_pi * 1e-200, {1e-200, kNan, -1e-200, 1}, {0, kNan, 0, -inv_pi * 1e-200}},
        above({1, 3, -kInf, 2})}},
      {FAMILY(cauchy), {Line, Line, Scale}, centred, {{1e-20, 0, 1}, {1e8, 3, 1e-3}, {-1e60, 0, 1}, {1, 2, 1e30}},
       {{{-1e200, 0, 1}, far_cauchy, -inv_pi * 1e-200, {1e-200, -1e-200, 1}, {0, 0, -inv_pi * 1e-200}},
        above({1, -kInf, 2}), {{1, 0, kInf}, -ln2, -ln2}}},
      {FAMILY(logistic), {Line, Line, Scale}, centred, {{460, 0, 1}, {-1e6, 0, 1}, {1e-20, 0, 1}}, infinite_location},
      {FAMILY(double_exponential), {Line, Line, Scale}, {{0.3, -1.2, 2.5}, {-7, 1, 3}}, {{460, 0, 1}, {-1e6, 0, 1}},
       {{{4, 4, 2}, -ln2, -ln2, {0.5, -0.5, 0}, {-0.5, 0.5, 0}}, above({1, -kInf, 2})}},
      {FAMILY(exponential), {Positive, Positive}, {{0.3, 2}, {9, 0.5}},
       {{230, 2}, {1e3, 1e3}, {1e-100, 1e-20}, {1e-9, 2}, {0.0156, 1}, {0.0157, 1}},
       {{{1e-200, 1e-200}, -400 * ln10, 0, {1e200, 1e200}, {-1e-200, -1e-200}}}},
      {FAMILY(gamma), {Positive, Positive, Positive}, {{0.7, 2.5, 1.5}, {0.01, 0.3, 4}, {2, 30, 14}},
       {{1e-60, 3, 2}, {240, 3, 2}, {5e3, 2.5, 2}, {2, 1e-20, 1}, {1, 1e5, 2}, {1010, 1e3, 1}},
       {{{1e-200, 2, 1e-200}, -800 * ln10 - ln2, 0, {2e200, kNan, 2e200}}, {{5e5, 1, 2}, 0, -1e6, {}, {-2, kNan, -5e5}},
        {{1e300, 2, 1e300}, 0, -kInf, {0, 0, 0}}}},
      {FAMILY(inv_gamma), {Positive, Positive, Positive}, {{0.7, 2.5, 1.5}, {3, 0.3, 4}, {0.5, 30, 14}},
       {{1e60, 3, 2}, {0.004, 3, 2}, {1, 1e5, 2}}},
      {FAMILY(beta), {Unit, Positive, Positive}, {{0.3, 2.5, 1.5}, {0.9, 0.5, 0.5}, {0.4, 40, 61}},
       {{1e-60, 3, 2}, {1 - 1e-12, 2, 15}, {0.5, 1e6, 3}, {1e-11, 50, 1e13}, {0.3, 1e-12, 2}}},
      {FAMILY(weibull), {Positive, Positive, Positive}, {{0.7, 2.5, 1.5}, {3, 0.3, 2}, {1.9, 10, 2}},
       {{1e-15, 3, 2}, {15, 3, 2}, {200, 3, 2}, {1, 1e6, 2}, {1 + 1e-9, 1e9, 1}, {1.00001e15, 1e5, 1e15},
        {5, 1e-12, 2}},
       {{{1e300, 5, 1}, 0, -kInf, {0, 0, 0}}}},
      {FAMILY(uniform), {Line, Bound, Bound}, {{0.3, -1, 2}, {1.5, -1, 2}},
       {{1e-100, -1e-110, 1}, {-1e-100, -1, 1e-110}, {1 + 1e-12, 1, 3}},
       {below({1, 1, 3}), below({0, 1, 3}), above({3, 1, 3}), above({4, 1, 3}), {{1, 1, 1}, kNan, kNan},
        {{2, 3, 1}, kNan, kNan}, {{1e-300, 0, 1e100}, -400 * ln10, 0, {1e300, -1e300, -1e-100}}}},
      {FAMILY(gumbel), {Line, Line, Scale}, centred, {{460, 0, 1}, {1e6, 0, 1}, {-6, 0, 1}, {-14, 0, 1}, {20, 0, 1}},
       {above({1, -kInf, 2}), below({1, kInf, 2}), {{-800, 0, 1}, -kInf, 0, {}, {0, 0, 0}}}},
      {FAMILY(chi_square), {Positive, Positive}, {{0.7, 3}, {3, 1}, {25, 30}}, {{1e-60, 5}, {940, 3}}},
      {FAMILY(pareto), {Positive, Positive, Positive}, {{3, 2, 1.5}, {40, 0.5, 0.3}},
       {{1e100, 2, 2}, {1e100, 1, 5000}, {3 + 1e-12, 3, 2}, {1.00009, 1, 2}, {1.00011, 1, 2}, {5, 2, 1e-100}},
       {below({2, 2, 3}), below({1, 2, 3})}},
      {FAMILY(skew_normal), {Line, Line, Scale, Bound},
       {{0.3, -1.2, 2.5, 2}, {4, 4, 0.5, -3}, {1, 0, 1, 0}, {-2, 1, 2, 0.5}, {-1, 0, 1, 1}, {1, 0, 2, -0.7}},
       {{-2.49, 0, 1, 1}, {-2.51, 0, 1, 1}, {-20, 0, 1, 1}, {-1e3, 0, 1, 1}, {30, 0, 1, 0.05}, {1e3, 0, 1, 1e-3},
        {-1e-9, 0, 1, 2e9}, {1e-9, 0, 1, 3e9}, {-0.3, 0, 1, 100}},
       {above({1, -kInf, 2, 1}), {{1e200, 0, 1, 3}, 0, -kInf, {0, 0, 0, 0}}}},

      {FAMILY(binomial), {Count, Count, Unit}, {{3, 10, 0.4}, {0, 7, 0.2}, {6, 7, 0.2}, {40, 100, 0.5}},
       {{3.5, 10, 0.4}, {3, 10, 1e-50}, {3, 20, 1 - 1e-12}, {3, 1e15, 1e-15}, {10, 1e6, 0.6}},
       {above({5, 5, 0.3}), above({6, 5, 0.3}), above({0, 0, 0.3}), {{0, 5, 0}, 0, -kInf, {0, 0, -5}},
        {{2, 5, 0}, 0, -kInf, {0, 0, 0}}, {{4, 5, 1}, -kInf, 0, {}, {0, 0, 5}}}},
      {FAMILY(poisson), {Count, Rate}, {{3, 2.5}, {0, 2.5}, {9, 11}, {100, 80}},
       {{3.5, 2.5}, {0, 1e-100}, {3, 1e-50}, {3, 480}, {3, 1e4}, {1e5, 2}, {1000, 1010}},
       {{{0, 0}, 0, -kInf, {0, -1}}, {{2, 0}, 0, -kInf, {0, 0}}, {{0, kInf}, -kInf, 0, {}, {0, 0}},
        {{2, kInf}, -kInf, 0, {}, {0, 0}}}},
      {FAMILY(neg_binomial_2), {Count, NonNegative, Positive}, {{3, 2.5, 1.5}, {0, 2.5, 0.3}, {100, 80, 30}},
       {{39, 54.5, 6e16}, {0, 1e-9, 1e9}, {3, 2, 81}, {3, 2, 83}, {3, 2, 1e-12}, {3, 1e-50, 2}, {3, 1e60, 3},
        {1e6, 2, 5}, {0, 1e-9, 3}},
       {{{0, 0, 2}, 0, -kInf, {0, -1, 0}}, {{2, 0, 2}, 0, -kInf, {0, 0, 0}}}},
      {FAMILY(geometric), {Count, Unit}, {{3, 0.4}, {0, 0.3}, {40, 0.01}},
       {{3.5, 0.4}, {15, 1 - 1e-12}, {3, 1e-100}, {1e15, 2e-15}, {1e6, 0.6}},
       {{{0, 1}, 0, -kInf, {0, 1}}, {{2, 1}, 0, -kInf, {0, 0}}, {{2, 0}, -kInf, 0, {}, {0, -3}}}},
  };
  // clang-format on
}

/// The outcomes that are at or beyond an end of the support, whatever the parameters are.
std::vector<Edge> limits(const Family& family) {
  const Domain domain = family.domains.front();
  const auto at = [&](double y) {
    Point point = family.ordinary.front();
    point.front() = y;
    return point;
  };
  std::vector<Edge> all{below(at(-kInf)), above(at(kInf))};
  if (domain != Domain::Line) all.insert(all.end(), {below(at(-2)), below(at(domain == Domain::Count ? -1e-300 : 0))});
  if (domain == Domain::Unit) all.insert(all.end(), {above(at(1)), above(at(3))});
  return all;
}

}  // namespace

std::vector<Density> distribution_functions() {
  std::vector<Density> rows;
  for (const Family& family : families()) {
    std::vector<Edge> edges = limits(family);
    edges.insert(edges.end(), family.edges.begin(), family.edges.end());
    for (const bool is_upper : {false, true}) {
      std::vector<Boundary> boundaries;
      boundaries.reserve(edges.size());
      for (const Edge& edge : edges)
        boundaries.push_back(is_upper ? Boundary{edge.at, edge.upper, edge.upper_gradient}
                                      : Boundary{edge.at, edge.lower, edge.lower_gradient});
      rows.push_back({family.name + (is_upper ? "_lccdf" : "_lcdf"), is_upper ? family.lccdf : family.lcdf,
                      [tail = family.tail, is_upper](const auto& x) { return tail(x).logarithm(is_upper); },
                      family.domains, family.ordinary, family.extreme, boundaries});
    }
  }
  return rows;
}

}  // namespace vecfuse::test

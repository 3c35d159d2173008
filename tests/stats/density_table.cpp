#include "tests/stats/density_table.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "vecfuse/densities.hpp"

namespace vecfuse::test {
namespace {

namespace exact {

using R = const Real&;

Real square(R x) { return x * x; }
Real log_choose(R n, R k) { return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1); }

Real normal_lpdf(R y, R mu, R sigma) { return -square((y - mu) / sigma) / 2 - log(sigma * sqrt(2 * pi())); }
Real lognormal_lpdf(R y, R mu, R sigma) { return normal_lpdf(log(y), mu, sigma) - log(y); }
Real student_t_lpdf(R y, R nu, R mu, R sigma) {
  return lgamma((nu + 1) / 2) - lgamma(nu / 2) - log(sigma * sqrt(nu * pi())) -
         (nu + 1) / 2 * log1p(square((y - mu) / sigma) / nu);
}
Real cauchy_lpdf(R y, R mu, R sigma) { return -log(pi() * sigma * (1 + square((y - mu) / sigma))); }
Real logistic_lpdf(R y, R mu, R sigma) { return (mu - y) / sigma - log(sigma) - 2 * softplus((mu - y) / sigma); }
Real double_exponential_lpdf(R y, R mu, R sigma) { return -abs(y - mu) / sigma - log(2 * sigma); }
Real exponential_lpdf(R y, R rate) { return log(rate) - rate * y; }
Real gamma_lpdf(R y, R a, R b) { return a * log(b) - lgamma(a) + (a - 1) * log(y) - b * y; }
Real inv_gamma_lpdf(R y, R a, R b) { return a * log(b) - lgamma(a) - (a + 1) * log(y) - b / y; }
Real beta_lpdf(R y, R a, R b) { return (a - 1) * log(y) + (b - 1) * log1p(-y) - lbeta(a, b); }
Real weibull_lpdf(R y, R a, R sigma) { return log(a / sigma) + (a - 1) * log(y / sigma) - pow(y / sigma, a); }
Real uniform_lpdf(R /*y*/, R lower, R upper) { return -log(upper - lower); }
Real gumbel_lpdf(R y, R mu, R sigma) { return (mu - y) / sigma - exp((mu - y) / sigma) - log(sigma); }
Real chi_square_lpdf(R y, R nu) { return (nu / 2 - 1) * log(y) - y / 2 - nu / 2 * log(Real(2)) - lgamma(nu / 2); }
Real pareto_lpdf(R y, R y_min, R a) { return log(a) + a * log(y_min) - (a + 1) * log(y); }
Real skew_normal_lpdf(R y, R mu, R sigma, R alpha) {
  return normal_lpdf(y, mu, sigma) + log(erfc(alpha * (mu - y) / (sigma * sqrt(Real(2)))));
}
// The mean of exp(kappa cos(t)) over equally spaced t converges faster than any power. For a large kappa, only the
// points near 0 count.
Real log_bessel_i0(R kappa) {
  const double points = 2 * std::ceil(std::max(20.0, 6 * std::sqrt(static_cast<double>(kappa))) + 0.3) + 31;
  Real total = 1;
  for (int k = 1; k < std::min(points / 2, 60.0); ++k)
    total = total + 2 * exp(kappa * (cos(2 * pi() * k / points) - 1));
  return kappa + log(total / points);
}
Real von_mises_lpdf(R y, R mu, R kappa) { return kappa * cos(y - mu) - log(2 * pi()) - log_bessel_i0(kappa); }

Real bernoulli_lpmf(R y, R p) { return y * log(p) + (1 - y) * log1p(-p); }
Real bernoulli_logit_lpmf(R y, R x) { return -y * softplus(-x) - (1 - y) * softplus(x); }
Real binomial_lpmf(R y, R n, R p) { return log_choose(n, y) + y * log(p) + (n - y) * log1p(-p); }
Real binomial_logit_lpmf(R y, R n, R x) { return log_choose(n, y) - y * softplus(-x) - (n - y) * softplus(x); }
Real poisson_lpmf(R y, R rate) { return y * log(rate) - rate - lgamma(y + 1); }
Real poisson_log_lpmf(R y, R x) { return poisson_lpmf(y, exp(x)); }
Real neg_binomial_2_lpmf(R y, R mu, R phi) {
  return lgamma(y + phi) - lgamma(phi) - lgamma(y + 1) - y * log1p(phi / mu) - phi * log1p(mu / phi);
}
Real neg_binomial_2_log_lpmf(R y, R x, R phi) { return neg_binomial_2_lpmf(y, exp(x), phi); }
Real geometric_lpmf(R y, R p) { return log(p) + y * log1p(-p); }
Real beta_binomial_lpmf(R y, R n, R a, R b) { return log_choose(n, y) + lbeta(y + a, n - y + b) - lbeta(a, b); }

}  // namespace exact

#define DENSITY(f) #f, spread(vecfuse::f), spread(exact::f)

std::vector<Density> log_densities() {
  using enum Domain;
  const double ln2 = std::numbers::ln2;
  const double ln3 = std::log(3.0);
  const std::vector<Point> centred{{0.3, -1.2, 2.5}, {4, 4, 0.5}, {0, 0, 1}, {-7, 1, 0.75}};
  const std::vector<Point> far_out{{1e-20, 0, 1}, {40, 0, 1}, {-1e8, 3, 1e-3}, {1, 2, 1e30}, {3e-30, 1e-30, 1e-30}};
  const std::vector<Point> shaped{{0.7, 2.5, 1.5}, {3, 1, 2}, {0.01, 0.3, 4}, {1.5, 10.9, 2}, {4, 11, 3}, {2, 30, 14}};
  const std::vector<Boundary> infinite_location{{{1, kInf, 2}, -kInf}, {{1, 0, kInf}, -kInf}};

  // clang-format off
  return {
      {DENSITY(normal_lpdf), {Line, Line, Scale}, centred, far_out, infinite_location},
      {DENSITY(lognormal_lpdf), {Positive, Line, Scale},
       {{0.3, -1.2, 2.5}, {1, 0, 0.5}, {40, 1, 1}},
       {{1e-100, 0, 1}, {1e100, 230, 0.01}}, infinite_location},
      {DENSITY(student_t_lpdf), {Line, Positive, Line, Scale},
       {{0.3, 4, -1.2, 2.5}, {2, 1, 2, 0.5}, {-9, 0.4, 0, 1}, {1, 19.9, 0, 2}, {1, 20, 0, 2}, {5, 300, 0, 1}},
       {{1.5, 1e13, 0, 1}, {0, 1e13, 0, 1}, {1e9, 1e13, 0, 1}, {3, 1e60, 0, 1}, {1, 1e-10, 0, 1}, {1e30, 3, 0, 1}},
       {{{1e200, 1, 0, 1}, -400 * std::numbers::ln10 - std::log(std::numbers::pi), {-2e-200, kNan, 2e-200, 1}}}},
      {DENSITY(cauchy_lpdf), {Line, Line, Scale}, centred, far_out,
       {{{-1e200, 0, 1}, -400 * std::numbers::ln10 - std::log(std::numbers::pi), {2e-200, -2e-200, 1}}}},
      {DENSITY(logistic_lpdf), {Line, Line, Scale}, centred, far_out, infinite_location},
      {DENSITY(double_exponential_lpdf), {Line, Line, Scale}, {{0.3, -1.2, 2.5}, {-7, 1, 0.75}}, far_out,
       {{{4, 4, 1}, -ln2, {0, 0, -1}}}},
      {DENSITY(exponential_lpdf), {NonNegative, Positive}, {{0.3, 2}, {40, 0.5}}, {{1e-100, 1e100}, {1e30, 1e-10}},
       {{{0, 2}, ln2, {-2, 0.5}}}},
      {DENSITY(gamma_lpdf), {NonNegative, Positive, Positive}, shaped,
       {{1e-100, 1, 2}, {1e-100, 3, 2}, {2, 1e-20, 1e-20}, {1e15, 1e15, 1}, {0x1p40 + 0x1p20, 0x1p41, 2}, {1, 1e9, 2},
        {1.0000001e14, 1e14, 1}, {3.3333331e13, 1e14, 3}, {1.0000002e114, 1e14, 1e-100}},
       {{{0, 1, 2}, ln2, {-2, -kInf, 0.5}}, {{0, 2, 2}, -kInf}, {{0, 50, 2}, -kInf}, {{0, 0.5, 2}, kInf},
        {{1e300, 20, 1e300}, -kInf}}},
      {DENSITY(inv_gamma_lpdf), {Positive, Positive, Positive}, shaped,
       {{1e-30, 3, 2}, {1e100, 3, 2}, {2, 1e-20, 1e-20}, {1, 1e15, 1e15}, {2, 0x1p40, 0x1p41 + 0x1p20},
        {3, 1e14, 3.0000001e14}, {1e100, 1e14, 1.0000002e114}},
       {{{1e-320, 2, 3}, -kInf}}},
      {DENSITY(beta_lpdf), {Unit, Positive, Positive},
       {{0.3, 2.5, 1.5}, {0.5, 1, 1}, {0.9, 0.5, 0.5}, {0.2, 11, 11}, {0.25, 10.9, 40}, {0.4, 40, 61}},
       {{1e-100, 3, 2}, {1 - 1e-15, 2, 3}, {0.5, 1e15, 1e15}, {1e-16, 1, 1e16}, {0.25, 1e12, 3e12}, {0.3, 1e-12, 1e-9},
        {1e-11, 50, 1e13}},
       {{{0, 1, 3}, ln3, {-2, -kInf, 1.0 / 3}}, {{1, 3, 1}, ln3, {2, 1.0 / 3, -kInf}}, {{0, 2, 2}, -kInf},
        {{1, 20, 20}, -kInf}, {{1, 2, 0.5}, kInf}}},
      {DENSITY(weibull_lpdf), {NonNegative, Positive, Positive},
       {{0.7, 2.5, 1.5}, {3, 1, 2}, {2, 0.3, 2}, {1.5, 10, 2}},
       {{1e-100, 1, 2}, {1e-100, 3, 2}, {1e20, 3, 2}, {1 + 1e-9, 1e9, 1}, {5, 1e-12, 2},
        {1.00001e15, 1e5, 1e15}, {0.99997e15, 1e5, 1e15}, {1.003e-200, 1e3, 1e-200}},
       {{{0, 1, 2}, -ln2, {-0.5, -kInf, -0.5}}, {{0, 2, 2}, -kInf}, {{0, 0.5, 2}, kInf}, {{1e300, 5, 1}, -kInf},
        {{1e10, 1e308, 1}, -kInf}}},
      {DENSITY(uniform_lpdf), {Line, Bound, Bound}, {{0.3, -1, 2}}, {{0, -1e-100, 1e-100}, {5, 1, 1e100}},
       {{{1, 1, 3}, -ln2, {0, 0.5, -0.5}}, {{3, 1, 3}, -ln2, {0, 0.5, -0.5}}, {{0.5, 1, 3}, -kInf}, {{4, 1, 3}, -kInf},
        {{1, 1, 1}, kNan}, {{2, 3, 1}, kNan}}},
      {DENSITY(gumbel_lpdf), {Line, Line, Scale}, {{0.3, -1.2, 2.5}, {4, 4, 0.5}, {-7, 1, 3}},
       {{1e-20, 0, 1}, {1e6, 0, 1}, {-300, 3, 1}, {1, 2, 1e30}, {0.0156, 0, 1}, {0.0157, 0, 1}},
       {{{1, kInf, 2}, -kInf}, {{1, -kInf, 2}, -kInf}, {{1, 0, kInf}, -kInf}, {{-800, 0, 1}, -kInf}}},
      {DENSITY(chi_square_lpdf), {NonNegative, Positive}, {{0.7, 3}, {3, 1}, {2, 2}, {25, 30}},
       {{1e-100, 3}, {1e100, 3}, {2, 1e-20}, {1.0000001e14, 1e14}},
       {{{0, 2}, -ln2, {-0.5, -kInf}}, {{0, 3}, -kInf}, {{0, 1}, kInf}}},
      {DENSITY(pareto_lpdf), {Positive, Positive, Positive}, {{3, 2, 1.5}, {40, 0.5, 0.3}, {1.1, 1, 20}},
       {{1e100, 1e-100, 3}, {1 + 1e-9, 1, 1e9}, {1.00001e15, 1e15, 1e5}, {5, 2, 1e-20}},
       {{{2, 2, 3}, ln3 - ln2, {-2, 1.5, 1.0 / 3}}, {{2 - 1e-15, 2, 3}, -kInf}}},
      {DENSITY(skew_normal_lpdf), {Line, Line, Scale, Bound},
       {{0.3, -1.2, 2.5, 2}, {4, 4, 0.5, -3}, {1, 0, 1, 0}, {-2, 1, 2, 1.5}},
       {{-30, 0, 1, 50}, {30, 0, 1, 0.5}, {1e-8, 0, 1, -1e9}, {1e6, 0, 1, -1e-6}, {2, 0, 1, 1e-20}},
       {{{1, kInf, 2, 1}, -kInf}, {{1, -kInf, 2, 0}, -kInf}, {{1, 0, kInf, 1}, -kInf}}},
      {DENSITY(von_mises_lpdf), {Line, Bound, NonNegative},
       {{0.3, -1.2, 2.5}, {1, 1, 0.5}, {-3, 3, 17.99}, {0.2, 0, 18}, {0.1, 0, 200}},
       {{1, 0, 1e-20}, {0, 0, 17.99}, {0, 0, 18}, {1e-8, 0, 1e15}, {3, 0, 1e6}, {0, 0, 1e100}, {1000, 1, 3}},
       {{{1, 0, 0}, -std::log(2 * std::numbers::pi), {0, 0, std::cos(1.0)}}}},

      {DENSITY(bernoulli_lpmf), {Binary, Unit}, {{0, 0.3}, {1, 0.3}, {0, 0.5}},
       {{0, 1e-20}, {0, 3e-16}, {1, 1e-100}, {1, 1 - 1e-15}, {0, 1 - 1e-15}},
       {{{0, 0}, 0, {0, -1}}, {{1, 1}, 0, {0, 1}}, {{1, 0}, -kInf}, {{0, 1}, -kInf}}},
      {DENSITY(bernoulli_logit_lpmf), {Binary, Line}, {{0, 0.3}, {1, -2}, {1, 0}, {0, 0}},
       {{1, 25}, {0, -300}, {1, -800}, {0, 40}},
       {{{1, kInf}, 0, {0, 0}}, {{0, -kInf}, 0, {0, 0}}, {{0, kInf}, -kInf}, {{1, -kInf}, -kInf}}},
      {DENSITY(binomial_lpmf), {Count, Count, Unit},
       {{3, 10, 0.4}, {3, 10, 0.3}, {0, 7, 0.2}, {7, 7, 0.2}, {40, 100, 0.5}, {1, 1, 0.5}},
       {{0, 50, 1e-20}, {50, 50, 1 - 1e-15}, {5e14, 1e15, 0.5}, {1e12 + 1e6, 4e12, 0.25}, {3, 1e15, 1e-15},
        {2, 5, 1e-100}, {1e10, 1e10 + 5, 1 - 0x1p-31}},
       {{{0, 5, 0}, 0, {0, 0, -5}}, {{5, 5, 1}, 0, {0, 0, 5}}, {{0, 1e9, 0}, 0, {0, 0, -1e9}},
        {{0, 0, 0.3}, 0, {0, 0, 0}}, {{1e9, 1e9, 1}, 0, {0, 0, 1e9}}, {{1, 5, 0}, -kInf}, {{4, 5, 1}, -kInf},
        {{6, 5, 0.5}, -kInf}}},
      {DENSITY(binomial_logit_lpmf), {Count, Count, Line},
       {{3, 10, 0.4}, {5, 10, 0}, {0, 7, 0}, {7, 7, -1}, {40, 100, -0.3}},
       {{20, 20, 40}, {0, 20, -300}, {3, 20, 800}, {3, 20, -800}, {5e14, 1e15, 0}, {5e11, 1e12, 1e-3}, {3, 1e15, -33}},
       {{{5, 5, kInf}, 0, {0, 0, 0}}, {{0, 5, -kInf}, 0, {0, 0, 0}}, {{0, 0, kInf}, 0, {0, 0, 0}},
        {{4, 5, kInf}, -kInf}, {{1, 5, -kInf}, -kInf}, {{6, 5, 0}, -kInf}}},
      {DENSITY(poisson_lpmf), {Count, Rate}, {{3, 2.5}, {0, 2.5}, {4, 4}, {9, 11}, {10, 12.9}, {100, 80}},
       {{0, 1e-100}, {3, 1e-100}, {3, 1e100}, {1e15, 1e15}, {1e15, 1e15 + 3e7}, {1e18, 1.3e18}, {0x1p52 + 1, 0x1p52}},
       {{{0, 0}, 0, {0, -1}}, {{2, 0}, -kInf}, {{0, kInf}, -kInf}, {{2, kInf}, -kInf}}},
      {DENSITY(poisson_log_lpmf), {Count, Line}, {{3, 0.5}, {0, -1}, {1, 0}, {100, 4.5}},
       {{0, -300}, {3, -800}, {3, 300}, {1e15, std::log(1e15)}, {1e12, 27.63}},
       {{{0, -kInf}, 0, {0, 0}}, {{2, -kInf}, -kInf}, {{0, kInf}, -kInf}, {{2, kInf}, -kInf}, {{2, 800}, -kInf}}},
      {DENSITY(neg_binomial_2_lpmf), {Count, NonNegative, Positive},
       {{3, 2.5, 1.5}, {0, 2.5, 0.3}, {4, 4, 4}, {7, 2, 9.9}, {7, 2, 10}, {100, 80, 30}},
       {{39, 54.5, 6e16}, {0, 3, 6e16}, {1, 0.25, 1e9}, {3, 2, 1e-12}, {0, 1e-100, 2}, {3, 1e-100, 2}, {3, 1e50, 2},
        {1e15, 1e15, 5}, {1e12, 1e12 + 1e6, 1e13}},
       {{{0, 0, 2}, 0, {0, -1, 0}}, {{2, 0, 2}, -kInf}}},
      {DENSITY(neg_binomial_2_log_lpmf), {Count, Line, Positive},
       {{3, 0.5, 1.5}, {0, 1, 0.3}, {1, 0, 1}, {7, 1, 9.9}, {7, 1, 10}, {100, 4.5, 30}},
       {{39, 4, 6e16}, {0, 1, 6e16}, {3, 1, 1e-12}, {0, -200, 2}, {3, -800, 2}, {3, 800, 2}, {1e15, 34, 5}},
       {{{0, -kInf, 2}, 0, {0, 0, 0}}, {{2, -kInf, 2}, -kInf}, {{0, kInf, 2}, -kInf}, {{2, kInf, 2}, -kInf}}},
      {DENSITY(geometric_lpmf), {Count, Unit}, {{3, 0.4}, {0, 0.3}, {40, 0.01}},
       {{0, 1 - 1e-15}, {3, 1 - 1e-15}, {3, 1e-100}, {1e15, 2e-15}},
       {{{0, 1}, 0, {0, 1}}, {{2, 1}, -kInf}, {{0, 0}, -kInf}}},
      {DENSITY(beta_binomial_lpmf), {Count, Count, Positive, Positive},
       {{3, 10, 2.5, 1.5}, {0, 7, 0.3, 2}, {7, 7, 0.3, 2}, {7, 7, 2, 2}, {1, 1, 3, 1}, {40, 100, 30, 50}},
       {{3, 10, 1e15, 2e15}, {0, 10, 1e-100, 1}, {10, 10, 3, 1e-20}, {0, 5, 2, 1e15}, {0, 5, 1e15, 2},
        {2, 5, 1e-20, 1e-30}, {5, 5, 1e-10, 1e-30}, {4e14, 1e15, 2, 3}, {1e12 + 1e6, 4e12, 1e13, 3e13},
        {0, 1e15, 1e-9, 2}, {3, 1e15, 2, 1e15}},
       {{{0, 0, 2, 3}, 0, {0, 0, 0, 0}}, {{0, 0, 3, 2}, 0, {0, 0, 0, 0}}, {{6, 5, 2, 3}, -kInf}}},
  };
  // clang-format on
}

}  // namespace

const std::vector<Density>& densities() {
  static const std::vector<Density> table = [] {
    std::vector<Density> rows = log_densities();
    for (Density& row : distribution_functions()) rows.push_back(std::move(row));
    return rows;
  }();
  return table;
}

}  // namespace vecfuse::test

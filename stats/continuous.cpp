#include <array>
#include <numbers>

#include "ir/math/special_series.hpp"
#include "ir/vector/graph.hpp"
#include "ir/vector/special_slopes.hpp"
#include "stats/density_terms.hpp"
#include "stats/links.hpp"

namespace vecfuse::stats {
namespace {

using ir::special::kAsymptoticFrom;
using ir::special::kHalfLogTwoPi;
using ir::special::polynomial;

constexpr double kLogPi = 1.14472988584940017414;

// The family needs no checks. A negative scale has a NaN log, a scale of 0 gives inf - inf, and an infinite outcome
// makes the core -inf.
Value location_scale(Value core, Value log_constant, Value sigma) {
  return add_term(core, log_constant - Positive(sigma).log);
}

// At the end of the support, a shape of 1 parts a density of 0 from an infinite one.
Value less_one(Value shape) { return ir::Graph::require(shape - 1, ir::Exactness::Sign); }

Value normal_core(Value y, Value mu, Value sigma) {
  const Value z = (y - mu) / sigma;
  return -0.5 * (z * z);
}

// log(1 + x^2) and x / (1 + x^2), also where x^2 overflows.
struct HeavyTail {
  Value log_spread;
  Value d_log_spread;
};

HeavyTail heavy_tail(Value x) {
  const Value huge = abs(x) > 1e18;
  const Value square = x * x;
  return {select(huge, 2, 1) * log1p(select(huge, abs(x), square)), select(huge, 1, x) / select(huge, x, 1 + square)};
}

// lgamma(h + 1/2) - lgamma(h) - log(h) / 2, which tends to 0 as h grows.
Value half_step_remainder(Value h) {
  static constexpr auto kSeries = [] {
    auto series = ir::special::kLgammaSeries;
    double power = 0.5;
    for (double& coefficient : series) {
      coefficient *= power - 2;
      power /= 4;
    }
    return series;
  }();
  const Value t = 1 / h;
  return select(h < kAsymptoticFrom, lgamma(h + 0.5) - lgamma(h) - 0.5 * log(h), t * polynomial(kSeries, t * t));
}

}  // namespace

Value normal_lpdf(Value y, Value mu, Value sigma) {
  return location_scale(normal_core(y, mu, sigma), -kHalfLogTwoPi, sigma);
}

Value lognormal_lpdf(Value y, Value mu, Value sigma) {
  const Positive outcome(y);
  const Value in_support = outcome.is_valid();
  const Value log_y = outcome.clamp_to_support(in_support).log;
  const Value of_outcome = support_term(in_support, y) - log_y;
  return location_scale(add_term(normal_core(log_y, mu, sigma), of_outcome), -kHalfLogTwoPi, sigma);
}

Value student_t_lpdf(Value y, Value nu, Value mu, Value sigma) {
  const Value z = (y - mu) / sigma;
  const Value root = sqrt(nu);
  const Value x = z / root;
  const auto [log_spread, d_log_spread] = heavy_tail(x);
  const Value share = x * d_log_spread;
  const Value rest = 1 / (1 + x * x);

  // The slopes in z and in log(sigma). Their own slopes in nu are of order 1 / nu^2, which the chain rule would
  // reach as differences of terms of order 1 / nu.
  const Value mixed = d_log_spread / root * (rest / nu - share);
  const Value z_slope =
      with_partials(-(nu + 1) / root * d_log_spread, {{z, (nu + 1) / nu * rest * (share - rest)}, {nu, mixed}});
  const Value d_log_sigma =
      with_partials(nu * share - rest, {{z, 2 * (nu + 1) / root * d_log_spread * rest}, {nu, -(z * mixed)}});
  const Positive scale(sigma);
  const Value core = scale.with_partial(
      with_partials(-0.5 * (nu + 1) * log_spread,
                    {{y - mu, z_slope / sigma}, {nu, 0.5 * (share / nu - deviance(1, -share, -log_spread))}}),
      d_log_sigma);
  const Value log_constant = half_step_remainder(0.5 * nu) - kHalfLogTwoPi + validity_term(is_positive_finite(nu));
  return add_term(core, log_constant - stop_gradient(scale.log));
}

Value cauchy_lpdf(Value y, Value mu, Value sigma) {
  const Value z = (y - mu) / sigma;
  const auto [log_spread, d_log_spread] = heavy_tail(z);
  return location_scale(with_partials(-log_spread, {{z, -2 * d_log_spread}}), -kLogPi, sigma);
}

Value logistic_lpdf(Value y, Value mu, Value sigma) {
  const Value z = (y - mu) / sigma;
  return location_scale(with_partials(-(softplus(z) + softplus(-z)), {{z, -tanh(0.5 * z)}}), 0, sigma);
}

Value double_exponential_lpdf(Value y, Value mu, Value sigma) {
  const Value distance = ir::Graph::require(abs((y - mu) / sigma), ir::Exactness::Edges);
  return location_scale(-distance, -std::numbers::ln2, sigma);
}

Value exponential_lpdf(Value y, Value rate) {
  const Value in_support = is_non_negative_finite(y);
  const Positive positive(rate);
  const Value x = clamp_to_support(in_support, y, 0);
  return density(-(positive.is_link ? guarded_mul(rate, x) : rate * x), support_term(in_support, y),
                 positive.log + validity_term(positive.is_valid()));
}

// The rate times a Poisson term for the count shape - 1 at the mean rate * y.
Value gamma_lpdf(Value y, Value shape, Value rate) {
  const Value in_support = Positive(y).is_valid_or_zero();
  const Positive x = Positive(y).clamp_to_support(in_support);
  const Positive b(rate);
  const Value power = less_one(shape);
  const Value mean = rate * x.value;
  const Value log_mean = x.log + b.log;
  const Value large = power >= kAsymptoticFrom;
  const Value kernel =
      select(large, -deviance(power, mean - power, log_mean - log(power)), guarded_mul(power, log_mean) - mean);
  Value core = with_partials(kernel, {{shape, log_quotient(x, b, Positive(shape)) + digamma_gap(shape)}});
  core = b.is_link ? b.with_partial(core, shape - mean) : b.with_partial(core, shape, -x.value);
  core = x.with_partial(core, power, -rate);
  const Value log_constant = stop_gradient(b.log + select(large, log_peak_from_one(power), -lgamma(shape)));
  return density(core, support_term(in_support, y),
                 log_constant + validity_term(is_positive_finite(shape) && b.is_valid()));
}

// shape / y times a Poisson term for the count shape at the mean scale / y.
Value inv_gamma_lpdf(Value y, Value shape, Value scale) {
  const Value in_support = Positive(y).is_valid();
  const Positive x = Positive(y).clamp_to_support(in_support);
  const Positive b(scale);
  const Value mean = scale / x.value;
  Value core = with_partials(-deviance(shape, mean - shape, b.log - x.log - log(shape)),
                             {{shape, digamma_gap(shape) - log_quotient(x, Positive(shape), b)}});
  core = b.with_partial(x.with_partial(core, mean - shape), shape, -1 / x.value);
  return density(
      core, support_term(in_support, y) - x.log,
      stop_gradient(log_peak(shape) + log(shape)) + validity_term(is_positive_finite(shape) && b.is_valid()));
}

// With both shapes large, a + b - 1 times a binomial term for a - 1 successes and b - 1 failures.
Value beta_lpdf(Value y, Value a, Value b) {
  // A beta regression has the shapes p * precision and (1 - p) * precision.
  a = with_exact_complement(a);
  b = with_exact_complement(b);
  const Value in_support = Chance(y).is_valid();
  const Chance chance = Chance(y).clamp_to_support(in_support);
  const auto& [p, log_p, log_q, is_link] = chance;
  const Value hits = less_one(a);
  const Value misses = less_one(b);
  const Value trials = hits + misses;
  const Value large = min(hits, misses) >= kAsymptoticFrom;

  const Value kernel = select(large, -binomial_deviance(hits, misses, misses * p - hits * (1 - p), log_p, log_q),
                              guarded_mul(hits, log_p) + guarded_mul(misses, log_q));
  const Value core = with_partials(
      kernel, {chance.partial(hits, misses), {a, log_p - ir::lbeta_slope(a, b)}, {b, log_q - ir::lbeta_slope(b, a)}});
  const Value peak = log_peak_from_one(hits) + log_peak_from_one(misses) - log_peak_from_one(trials) + log1p(trials);
  return density(
      core, support_term(in_support, y),
      stop_gradient(select(large, peak, -lbeta(a, b))) + validity_term(is_positive_finite(a) && is_positive_finite(b)));
}

Value weibull_lpdf(Value y, Value shape, Value scale) {
  const Value in_support = Positive(y).is_valid_or_zero();
  const Positive x = Positive(y).clamp_to_support(in_support);
  const Positive b(scale);
  const Value log_ratio = log_quotient(x, Positive(1), b);
  const Value log_growth = guarded_mul(less_one(shape), log_ratio);
  const Value log_hazard = shape * log_ratio;
  const Value hazard = exp(log_hazard);
  Value core = with_partials(select(hazard == kInfinity, -kInfinity, log_growth - hazard),
                             {{shape, -(log_ratio * expm1(log_hazard))}});
  core = x.is_link && !x.can_vanish ? x.with_partial(core, shape - 1 - shape * hazard)
                                    : x.with_partial(core, shape - 1, -shape / scale * exp(log_growth));
  core = b.is_link ? b.with_partial(core, shape * expm1(log_hazard))
                   : ir::with_partial(core, scale, shape / scale * expm1(log_hazard));
  return density(core, support_term(in_support, y),
                 log(shape) - stop_gradient(b.log) + validity_term(is_positive_finite(shape) && b.is_valid()));
}

Value uniform_lpdf(Value y, Value lower, Value upper) {
  const Value valid = -kInfinity < lower && lower < upper && upper < kInfinity;
  return add_term(support_term(lower <= y && y <= upper, y), validity_term(valid) - log(upper - lower));
}

Value normal_lcdf(Value y, Value mu, Value sigma) {
  const auto [z, value, z_slope] = LogNormalCdf((y - mu) / sigma);
  const Value slope = z_slope / sigma;
  return add_term(with_partials(value, {{y, slope}, {mu, -slope}, {sigma, -(slope * z)}}), validity_term(sigma > 0));
}

}  // namespace vecfuse::stats

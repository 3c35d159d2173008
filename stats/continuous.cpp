#include <numbers>

#include "ir/math/special_series.hpp"
#include "ir/vector/graph.hpp"
#include "stats/density_terms.hpp"
#include "stats/links.hpp"

namespace vecfuse::stats {
namespace {

using ir::special::kHalfLogTwoPi;

constexpr double kLogPi = 1.14472988584940017414;

// The family needs no checks. A negative scale has a NaN log, a scale of 0 gives inf - inf, and an infinite outcome
// makes the core -inf.
Value location_scale(Value core, Value log_constant, Value sigma) {
  return add_term(core, log_constant - Positive(sigma).log);
}

Value normal_core(Value y, Value mu, Value sigma) {
  const Value z = (y - mu) / sigma;
  return -0.5 * (z * z);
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
      with_partials(
          -0.5 * (nu + 1) * log_spread,
          {{y - mu, z_slope / sigma},
           {nu, 0.5 * (share / nu - select(has_exp_tail(log_spread), exp_tail(-log_spread), log_spread - share))}}),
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
  // The slope is -tanh(z / 2), from the exp that the value takes.
  const Value odds = ir::apply(ir::Op::ExpNonPositive, -abs(z));
  const Value fall = growth_of(-abs(z), odds) / (1 + odds);
  const Value slope = with_partials(select(z < 0, -fall, fall), {{z, -2 * logistic(z) * logistic(-z)}});
  return location_scale(with_partials(-(softplus(z) + softplus(-z)), {{z, slope}}), 0, sigma);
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
                 positive.log + positive.validity());
}

Value weibull_lpdf(Value y, Value shape, Value scale) {
  const Value in_support = Positive(y).is_valid_or_zero();
  const Positive x = Positive(y).clamp_to_support(in_support);
  const Positive b(scale);
  const Value log_ratio = log_quotient(x, Positive(1), b);
  const Value log_growth = guarded_mul(less_one(shape), log_ratio);
  const Value log_hazard = shape * log_ratio;
  const Value hazard = exp(log_hazard);
  const Value growth = growth_of(log_hazard, hazard);
  Value core =
      with_partials(select(hazard == kInfinity, -kInfinity, log_growth - hazard), {{shape, -(log_ratio * growth)}});
  core = x.is_link && !x.can_vanish ? x.with_partial(core, shape - 1 - shape * hazard)
                                    : x.with_partial(core, shape - 1, -shape / scale * exp(log_growth));
  core = b.is_link ? b.with_partial(core, shape * growth) : ir::with_partial(core, scale, shape / scale * growth);
  return add_term(density(core, support_term(in_support, y), b.validity() - stop_gradient(b.log)),
                  log(shape) + validity_term(is_positive_finite(shape)));
}

Value uniform_lpdf(Value y, Value lower, Value upper) {
  const Value valid = -kInfinity < lower && lower < upper && upper < kInfinity;
  return add_term(support_term(lower <= y && y <= upper, y), validity_term(valid) - log(upper - lower));
}

Value gumbel_lpdf(Value y, Value mu, Value sigma) {
  const Value t = (mu - y) / sigma;
  const Value hazard = exp(t);
  const Value core = select(hazard == kInfinity, -kInfinity, t - hazard);
  return location_scale(with_partials(core, {{t, -growth_of(t, hazard)}}), 0, sigma);
}

Value pareto_lpdf(Value y, Value y_min, Value shape) {
  // The stand-in does not look at the bound, so that the logarithm of data is taken once.
  const Positive x = Positive(y).clamp_to_support(Positive(y).is_valid());
  const Positive bound(y_min);
  const Positive a(shape);
  const Value support = support_term(Positive(y).is_valid() && !is_below(Positive(y), bound), y);
  const Value core = -(shape * log_over_bound(x, bound));
  return add_term(density(core, support - x.log, bound.validity()), a.log + a.validity());
}

Value skew_normal_lpdf(Value y, Value mu, Value sigma, Value alpha) {
  const Value skewed = guarded_mul(alpha, (y - mu) / sigma);
  const LogNormalCdf tilt(skewed);
  return location_scale(normal_core(y, mu, sigma) + with_partials(tilt.value, {{skewed, tilt.slope}}),
                        std::numbers::ln2 - kHalfLogTwoPi + validity_term(abs(alpha) < kInfinity), sigma);
}

}  // namespace vecfuse::stats

// The distribution functions of families with a location and a scale. The upper tail of a symmetric one is the lower
// tail with the outcome and the location exchanged.

#include <numbers>

#include "ir/math/special_series.hpp"
#include "stats/cdf/tails.hpp"
#include "stats/links.hpp"

namespace vecfuse::stats {
namespace {

using std::numbers::inv_pi;
using std::numbers::ln2;

Value standardised(Value y, Value mu, Value sigma) { return constant_at_infinity((y - mu) / sigma); }

Value with_scale_check(Value core, Value sigma) { return add_term(core, validity_term(sigma > 0)); }

/// Student's distribution function less 1/2, where z^2 (1 + 1 / nu) is below 1e-4.
Value student_t_centre(Value z, Value nu) {
  Value series = 1;
  for (int k = 3; k > 0; --k)
    series = 1 - series * (z * z) * ((0.5 + (k - 0.5) / nu) * ((2.0 * k - 1) / (k * (2 * k + 1))));
  return z * series * exp(half_step_remainder(0.5 * nu) - ir::special::kHalfLogTwoPi);
}

}  // namespace

Value normal_lcdf(Value y, Value mu, Value sigma) {
  const Value z = standardised(y, mu, sigma);
  const LogNormalCdf cdf(z);
  return with_scale_check(with_partials(cdf.value, {{z, cdf.slope}}), sigma);
}

Value student_t_lcdf(Value y, Value nu, Value mu, Value sigma) {
  const Value d = y - mu;
  const Value z = d / sigma;
  // Far out z^2 could overflow, and a slope in z underflow.
  const Value log_half_square = with_partials(2 * log(abs(z)) - ln2, {{d, 2 / d}, {sigma, -2 / sigma}});
  const Value log_both_tails = log_beta_prime_tail(Tail::Upper, 0.5, 0.5 * nu, 0.5 * (z * z), log_half_square);

  // In z^2 the tails have an infinite slope at 0.
  const Value is_central = z * z * (1 + 1 / nu) < 1e-4;
  const Value rest = log1p(select(is_central, 2 * student_t_centre(z, nu), -0.5 * exp(log_both_tails)));
  const Value core = select(is_central, rest - ln2, select(z < 0, log_both_tails - ln2, rest));
  return add_term(with_limits(Tail::Lower, core, z, abs(z) < kInfinity, z > 0),
                  validity_term(sigma > 0 && is_positive_finite(nu)));
}

Value cauchy_lcdf(Value y, Value mu, Value sigma) {
  const Value d = y - mu;
  const Value tail = inv_pi * atan(sigma / abs(d));
  const Value chance = select(d > 0, 1 - tail, tail);

  // The slopes are those of the angle of the point (-d, sigma). Through d / sigma they would underflow and cancel.
  const Value unit = stop_gradient(1 / select(abs(d) < sigma, sigma, abs(d)));
  const Value across = d * unit;
  const Value up = sigma * unit;
  const Value turn = inv_pi / (across * across + up * up);
  const Value share = turn / with_partials(chance, {{d, up * turn * unit}, {sigma, -(across * turn * unit)}});
  const Value core = with_partials(log_with_excess(chance, select(d > 0, -tail, 1)),
                                   {{d, up * share * unit}, {sigma, -(across * share * unit)}});
  return with_scale_check(with_limits(Tail::Lower, core, d, abs(d) < kInfinity, d > 0), sigma);
}

Value logistic_lcdf(Value y, Value mu, Value sigma) {
  return with_scale_check(-softplus(standardised(mu, y, sigma)), sigma);
}

Value double_exponential_lcdf(Value y, Value mu, Value sigma) {
  const Value z = standardised(y, mu, sigma);
  const Value tail = 0.5 * ir::apply(ir::Op::ExpNonPositive, -abs(z));
  return with_scale_check(select(z > 0, log1p(-tail), z - ln2), sigma);
}

Value normal_lccdf(Value y, Value mu, Value sigma) { return normal_lcdf(mu, y, sigma); }
Value student_t_lccdf(Value y, Value nu, Value mu, Value sigma) { return student_t_lcdf(mu, nu, y, sigma); }
Value cauchy_lccdf(Value y, Value mu, Value sigma) { return cauchy_lcdf(mu, y, sigma); }
Value logistic_lccdf(Value y, Value mu, Value sigma) { return logistic_lcdf(mu, y, sigma); }
Value double_exponential_lccdf(Value y, Value mu, Value sigma) { return double_exponential_lcdf(mu, y, sigma); }

Value gumbel_lcdf(Value y, Value mu, Value sigma) { return with_scale_check(-exp(standardised(mu, y, sigma)), sigma); }

Value gumbel_lccdf(Value y, Value mu, Value sigma) {
  const Value t = standardised(mu, y, sigma);
  return with_scale_check(log_event(exp(t), t), sigma);
}

Value uniform_lcdf(Value y, Value lower, Value upper) {
  const Value part = y - lower;
  const Value width = upper - lower;
  const Value unit = 1 / width;
  const Value rest = (upper - y) * unit;
  // The probability could underflow.
  const Value is_tiny = part < 1e-305 * width;
  const Value value =
      log_with_excess(part * select(is_tiny, 0x1p1000, 1) * unit, -rest) - select(is_tiny, 1000 * ln2, 0);
  const Value slope = 1 / part;
  const Value core = with_partials(value, {{y, slope}, {lower, -(rest * slope)}, {upper, -unit}});
  return add_term(with_limits(Tail::Lower, core, y, lower < y && y < upper, lower < y),
                  validity_term(is_positive_finite(width)));
}

Value uniform_lccdf(Value y, Value lower, Value upper) { return uniform_lcdf(-y, -upper, -lower); }

}  // namespace vecfuse::stats

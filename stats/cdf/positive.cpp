// The distribution functions of continuous families whose outcomes are positive.

#include <array>

#include "ir/math/special_series.hpp"
#include "stats/cdf/tails.hpp"
#include "stats/links.hpp"

namespace vecfuse::stats {
namespace {

struct Outcome {
  explicit Outcome(Value y) : y(y), is_inside(Positive(y).is_valid()), x(Positive(y).clamp_to_support(is_inside)) {}

  Value finish(Tail tail, Value core, Value validity) const {
    return add_term(with_limits(tail, core, y, is_inside, y > 0), validity);
  }

  Value y;
  Value is_inside;
  Positive x;
};

Value shape_check(Value shape) { return validity_term(is_positive_finite(shape)); }

/// The upper tail at a constant hazard, for a `time` that is 0 outside the support. The limits are then a term of the
/// outcome alone, which leaves a loop one product for each row.
Value log_survival(Value rate, Value time, const Outcome& outcome) {
  const Positive b(rate);
  // A link may have overflowed.
  const Value hazard = b.is_link ? assume_at_bind(min(time) > 0, rate * time, guarded_mul(rate, time)) : rate * time;
  return density(-hazard, with_limits(Tail::Upper, 0, outcome.y, outcome.is_inside, outcome.y > 0), b.validity());
}

Value lognormal_tail(Tail tail, Value y, Value mu, Value sigma) {
  const Outcome outcome(y);
  const Value core = (tail == Tail::Lower ? normal_lcdf : normal_lccdf)(outcome.x.log, mu, sigma);
  // Outside the support, the core's own checks are not seen.
  return outcome.finish(tail, core, validity_term(sigma > 0) + validity_term(mu <= kInfinity));
}

Value weibull_tail(Tail tail, Value y, Value shape, Value scale) {
  const Outcome outcome(y);
  const Positive b(scale);
  const Value t = shape * log_quotient(outcome.x, Positive(1), b);
  const Value core = tail == Tail::Lower ? log_event(exp(t), t) : -exp(t);
  return add_term(outcome.finish(tail, core, b.validity()), shape_check(shape));
}

Value gamma_tail(Tail tail, Value y, Value shape, Value rate, bool is_inverse) {
  const Outcome outcome(y);
  const Positive& x = outcome.x;
  const Positive b(rate);
  const Value log_mean = is_inverse ? b.log - x.log : b.log + x.log;
  Value mean = is_inverse ? rate / x.value : rate * x.value;
  // Two links may leave the range in opposite directions.
  if (x.is_link && b.is_link) mean = exp(log_mean);
  const Value core = log_gamma_tail(is_inverse ? opposite(tail) : tail, shape, mean, log_mean);
  return add_term(outcome.finish(tail, core, b.validity()), shape_check(shape));
}

Value beta_tail(Tail tail, Value y, Value a, Value b) {
  a = with_exact_complement(a);
  b = with_exact_complement(b);
  const Chance chance(y);
  const Value is_inside = chance.is_link ? chance.log_p + chance.log_q > -kInfinity : y > 0 && y < 1;
  const Value rest = clamp_to_support(is_inside, with_exact_complement(1 - y), 0.5);
  const Value core = log_beta_tail(tail, a, b, chance.clamp_to_support(is_inside), rest);
  return add_term(with_limits(tail, core, y, is_inside, y > 0), shape_check(a) + shape_check(b));
}

}  // namespace

Value exponential_lcdf(Value y, Value rate) {
  const Outcome outcome(y);
  const Positive b(rate);
  return outcome.finish(Tail::Lower, log_event(rate * outcome.x.value, b.log + outcome.x.log), b.validity());
}

Value exponential_lccdf(Value y, Value rate) {
  const Outcome outcome(y);
  return log_survival(rate, select(outcome.is_inside, y, 0), outcome);
}

Value pareto_lcdf(Value y, Value y_min, Value shape) {
  static constexpr std::array kLogSeries{1.0, -1.0 / 2, 1.0 / 3, -1.0 / 4};
  const Outcome outcome(y);
  const Positive bound(y_min);
  // Near the bound, the relative error of this logarithm is the absolute error of the result.
  const Value far = log_over_bound(outcome.x, bound);
  const Value gap = (y - y_min) / y_min;
  const Value log_ratio =
      with_partials(select(abs(gap) < 1e-4, gap * ir::special::polynomial(kLogSeries, gap), far), {{far, 1}});
  const Value is_above = is_below(bound, Positive(y));
  const Value core =
      with_limits(Tail::Lower, log1mexp(-(shape * log_ratio)), y, outcome.is_inside && is_above, is_above);
  return add_term(add_term(core, bound.validity()), shape_check(shape));
}

Value pareto_lccdf(Value y, Value y_min, Value shape) {
  const Outcome outcome(y);
  const Positive bound(y_min);
  const Value time =
      select(deciding(outcome.is_inside && is_below(bound, Positive(y))), log_over_bound(outcome.x, bound), 0);
  return add_term(log_survival(shape, time, outcome), bound.validity());
}

Value lognormal_lcdf(Value y, Value mu, Value sigma) { return lognormal_tail(Tail::Lower, y, mu, sigma); }
Value lognormal_lccdf(Value y, Value mu, Value sigma) { return lognormal_tail(Tail::Upper, y, mu, sigma); }
Value weibull_lcdf(Value y, Value shape, Value scale) { return weibull_tail(Tail::Lower, y, shape, scale); }
Value weibull_lccdf(Value y, Value shape, Value scale) { return weibull_tail(Tail::Upper, y, shape, scale); }
Value gamma_lcdf(Value y, Value shape, Value rate) { return gamma_tail(Tail::Lower, y, shape, rate, false); }
Value gamma_lccdf(Value y, Value shape, Value rate) { return gamma_tail(Tail::Upper, y, shape, rate, false); }
Value inv_gamma_lcdf(Value y, Value shape, Value scale) { return gamma_tail(Tail::Lower, y, shape, scale, true); }
Value inv_gamma_lccdf(Value y, Value shape, Value scale) { return gamma_tail(Tail::Upper, y, shape, scale, true); }
Value chi_square_lcdf(Value y, Value nu) { return gamma_lcdf(y, 0.5 * nu, 0.5); }
Value chi_square_lccdf(Value y, Value nu) { return gamma_lccdf(y, 0.5 * nu, 0.5); }
Value beta_lcdf(Value y, Value a, Value b) { return beta_tail(Tail::Lower, y, a, b); }
Value beta_lccdf(Value y, Value a, Value b) { return beta_tail(Tail::Upper, y, a, b); }

}  // namespace vecfuse::stats

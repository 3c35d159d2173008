#include "stats/incomplete.hpp"

#include "stats/density_terms.hpp"

namespace vecfuse::stats {
namespace {

using ir::Op;

/// Op::LogIncomplete with its derivatives, those in `odds` by way of `log_odds`. Where `swaps`, the shapes change
/// places.
Value log_incomplete(Value a, Value b, Value swaps, Value odds, Value log_odds) {
  const auto in = [&](Op op, int first, int second) {
    const auto marked = [&](int k, Value operand) { return k == first || k == second ? -operand : operand; };
    return apply(op, select(swaps, marked(1, b), marked(0, a)), select(swaps, marked(0, a), marked(1, b)),
                 marked(2, odds));
  };
  const auto with_slopes = [&](Value value, auto slope) {
    return with_partials(value, {{a, slope(0)}, {b, slope(1)}, {log_odds, slope(2)}});
  };
  return with_slopes(in(Op::LogIncomplete, -1, -1), [&](int i) {
    return with_slopes(in(Op::LogIncompleteSlope, i, i), [&](int j) { return in(Op::LogIncompleteCurvature, i, j); });
  });
}

/// The shape, or NaN if it is none: the op has other uses for negative and infinite ones.
Value checked(Value shape) { return shape + validity_term(is_positive_finite(shape)); }

/// Below this, and below this over the other shape, a lower tail is a power of x to the last bit. So it follows from
/// its value here and from the logarithm of x.
constexpr double kPowerTail = 1e-20;

/// The odds and their logarithm, held at `least` and then without a slope.
struct Clamped {
  Clamped(Value whole, Value log_whole, Value least)
      : is_held(whole < least && whole >= 0),
        odds(select(is_held, least, select(whole < 0, kNan, whole))),
        log_odds(select(is_held, 0, log_whole)),
        shortfall(select(is_held, log_whole - log(least), 0)) {}

  Value is_held;
  Value odds;
  Value log_odds;
  Value shortfall;  ///< What the logarithm of the odds lacks.
};

/// log(1 - exp(x)) where `flips`, and else x.
Value complement_if(Value flips, Value x) { return select(flips, log1mexp(select(flips, x, -1)), x); }

/// At an end of the range, where a tail is `factor * distance^shape`, the logarithms above say nothing of the slope in
/// `x`. A second derivative there must not pass for 0 unless it is.
Value with_slope_at_end(Value value, Value x, double end, Value shape, Value factor) {
  const Value slope = select(shape == 1, factor, select(shape < 1, kInfinity * factor, 0));
  return with_partial(value, x, select(x == end, with_partials(slope, {{x, select(shape > 2, 0, kNan)}}), 0));
}

}  // namespace

Value log_gamma_p(Value a, Value x, Value log_x) {
  const Value is_end = x == kInfinity;
  const Clamped at(select(is_end, 1, x), log_x, kPowerTail);
  const Value tail = log_incomplete(checked(a), kInfinity, 0, at.odds, at.log_odds) + a * at.shortfall;
  return select(is_end && is_positive_finite(a), 0, tail);
}

Value log_gamma_q(Value a, Value x, Value log_x) {
  const Value is_end = x == kInfinity;
  const Clamped at(select(is_end, 1, x), log_x, kPowerTail);
  const Value tail = log_incomplete(kInfinity, checked(a), at.is_held, at.odds, at.log_odds);
  return select(is_end && is_positive_finite(a), -kInfinity, complement_if(at.is_held, tail + a * at.shortfall));
}

Value log_beta_i(Value a, Value b, Value x, Value y, Value log_x, Value log_y) {
  const auto least_beside = [](Value other) { return kPowerTail / (1 + stop_gradient(other)); };
  // Where y is tiny, it is the upper tail that is a power.
  const Value flips = y < least_beside(a) * x;
  const Clamped at(select(flips, y, x) / select(flips, x, y), select(flips, log_y - log_x, log_x - log_y),
                   select(flips, least_beside(a), least_beside(b)));
  const Value tail = log_incomplete(checked(a), checked(b), flips, at.odds, at.log_odds);
  return complement_if(flips, tail + select(flips, b, a) * at.shortfall);
}

Value log_gamma_p(Value a, Value x) { return log_gamma_p(a, x, log(x)); }
Value log_gamma_q(Value a, Value x) { return log_gamma_q(a, x, log(x)); }
Value log_beta_i(Value a, Value b, Value x, Value y) { return log_beta_i(a, b, x, y, log(x), log(y)); }

// As exponentials these are links, so their logarithms keep the tails.

Value gamma_p(Value a, Value x) {
  const Positive point(x);
  const Value p = exp(log_gamma_p(a, x, point.log));
  return point.is_link ? p : with_slope_at_end(p, x, 0, a, 1);
}

Value gamma_q(Value a, Value x) {
  const Positive point(x);
  const Value log_q = log_gamma_q(a, x, point.log);
  return exp(point.is_link ? log_q : with_slope_at_end(log_q, x, 0, a, -1));
}

Value inc_beta(Value a, Value b, Value x) {
  const Chance chance(x);
  const Value log_i = log_beta_i(a, b, x, chance.is_link ? exp(chance.log_q) : 1 - x, chance.log_p, chance.log_q);
  return chance.is_link ? exp(log_i) : with_slope_at_end(exp(with_slope_at_end(log_i, x, 1, b, a)), x, 0, a, b);
}

}  // namespace vecfuse::stats

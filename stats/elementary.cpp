// The elementary functions that compose from primitives.

#include <numbers>

#include "ir/math/special_series.hpp"
#include "stats/density_terms.hpp"
#include "stats/unary.hpp"

namespace vecfuse::stats {
namespace {

using std::numbers::ln2;
using std::numbers::pi;

/// From here on 1 is lost beside a square, which would overflow later.
constexpr double kLarge = 0x1p28;

/// The magnitude with the sign of x, for a function that is 0 at 0.
Value odd(Value x, Value magnitude) { return select(x == 0, x, select(x < 0, -magnitude, magnitude)); }

/// 1 - x^2, in the form that rounds less.
Value one_minus_square(Value x) { return select(abs(x) < 0.7, 1 - x * x, (1 - x) * (1 + x)); }

/// sqrt(1 - x^2), which is NaN just where the x that the user wrote is beyond 1.
Value cosine_of_arcsine(Value x) { return sqrt(select(at_edge(abs(x) <= 1), one_minus_square(x), kNan)); }

Value has_sign_bit(Value x) { return at_edge(x < 0) || 1 / x < 0; }

}  // namespace

Value ceil(Value x) { return -at_edge(floor(-x)); }

Value sign(Value x) { return stop_gradient(select(at_edge(x > 0), 1, select(at_edge(x < 0), -1, x))); }

Value asin(Value x) {
  const Value slope = 1 / cosine_of_arcsine(x);
  return with_slopes(atan(x / cosine_of_arcsine(x)), x, slope, x * slope * slope * slope);
}

Value acos(Value x) {
  const Value slope = -1 / cosine_of_arcsine(x);
  const Value half_tangent = sqrt(select(at_edge(abs(x) <= 1), (1 - x) / (1 + x), kNan));
  return with_slopes(2 * atan(half_tangent), x, slope, x * slope * slope * slope);
}

Value atan2(Value y, Value x) {
  // Two zeros or two infinities have an angle, though no quotient.
  const Value acute = atan(select(abs(y) == abs(x), y != 0, abs(y / x)));
  const Value magnitude = select(has_sign_bit(x), pi - acute, acute);

  // x^2 + y^2 over the larger of the two, which stays in range.
  const Value larger = max(abs(x), abs(y));
  const Value norm = x * (x / larger) + y * (y / larger);
  const Value in_y = select(larger == kInfinity, 0, x / larger / norm);
  const Value in_x = select(larger == kInfinity, 0, -(y / larger / norm));
  const Value mixed = (in_x - in_y) * (in_x + in_y);
  const Value twice_in_y = 2 * in_x * in_y;
  return with_partials(select(has_sign_bit(y), -magnitude, magnitude),
                       {{y, with_partials(in_y, {{y, twice_in_y}, {x, mixed}})},
                        {x, with_partials(in_x, {{y, mixed}, {x, -twice_in_y}})}});
}

// exp(|x|) overflows before these two do, so far out a factor of it is kept apart.

Value cosh(Value x) {
  const Value is_far = abs(x) > 64;
  const Value e = exp(abs(x) - select(is_far, 32, 0));
  const Value value = select(is_far, 0.5 * ir::exp(32), 0.5) * (e + 1 / e);
  return with_slopes(value, x, value * tanh(x), value);
}

Value sinh(Value x) {
  const Value is_far = abs(x) > 64;
  const Value t = expm1(abs(x) - select(is_far, 32, 0));
  const Value magnitude = select(is_far, 0.5 * ir::exp(32) * (t + 1), 0.5 * (t + t / (t + 1)));
  return with_partials(odd(x, magnitude), {{x, cosh(x)}});
}

Value asinh(Value x) {
  const Value a = abs(x);
  const Value is_large = a > kLarge;
  const Value root = select(is_large, a, sqrt(1 + x * x));
  const Value magnitude = log1p(select(is_large, a - 1, a + x * x / (1 + root))) + select(is_large, ln2, 0);
  const Value slope = 1 / root;
  return with_slopes(odd(x, magnitude), x, slope, -(guarded_mul(x, slope) * slope * slope));
}

Value acosh(Value x) {
  const Value is_large = x > kLarge;
  const Value root = select(is_large, x, sqrt(select(at_edge(x >= 1), (x - 1) * (x + 1), kNan)));
  const Value value = log1p((x - 1) + select(is_large, 0, root)) + select(is_large, ln2, 0);
  const Value slope = 1 / root;
  return with_slopes(value, x, slope, -(guarded_mul(x, slope) * slope * slope));
}

Value atanh(Value x) {
  const Value a = select(at_edge(abs(x) <= 1), abs(x), kNan);
  const Value slope = 1 / one_minus_square(a);
  return with_slopes(odd(x, 0.5 * log1p(2 * a / (1 - a))), x, slope, 2 * x * slope * slope);
}

Value log_diff_exp(Value a, Value b) { return a + at_edge(log1mexp(select(b == -kInfinity, b, b - a))); }

Value log_mix(Value theta, Value a, Value b) {
  const Chance weight(theta);
  return logaddexp(at_edge(weight.log_p) + a, at_edge(weight.log_q) + b);
}

}  // namespace vecfuse::stats

#include "ir/vector/gamma.hpp"

#include "ir/math/special_series.hpp"

namespace vecfuse::ir {
namespace {

/// (n - 1)! t^n, a factor at a time, since the factorial or the power may overflow by itself.
Value factorial_power(Value t, int n) {
  Value product = t;
  for (int k = 1; k < n; ++k) product = product * (k * t);
  return product;
}

/// n! times the sum of (x + k)^-(n + 1) over k >= 0, by Euler-Maclaurin.
Value polygamma_magnitude(Value x, int n) {
  const int steps = special::kAsymptoticFrom + 2 * (n - 1);
  const Value t = 1 / (x + steps);
  Value total = factorial_power(t, n) * (1 + t * special::polygamma_series(t, n));
  for (int k = steps; k-- > 0;) total = total + factorial_power(1 / (x + k), n + 1);
  return total;
}

/// 1 / a - 1 / (a + b), in a form that cancels neither in value nor in slope.
Value reciprocal_drop(Value a, Value b) { return 1 / (a * (1 + a / b)); }

/// A polynomial p at t, and (p(s) - p(t)) / (s - t).
struct DividedDifference {
  template <std::size_t N>
  DividedDifference(const std::array<double, N>& coefficients, Value t, Value s)
      : at_t(coefficients.back()), slope(at_t) {
    for (std::size_t i = N - 1; i-- > 0;) {
      at_t = at_t * t + coefficients[i];
      if (i > 0) slope = slope * s + at_t;
    }
  }

  Value at_t;
  Value slope;
};

}  // namespace

Value positive_lgamma(Value x) {
  const Value from_one = select(x < 1, x + 1, x);
  const Value small_terms = special::stirling_remainder(from_one) + (special::kHalfLogTwoPi - 0.5);
  const Value stirling = (from_one - 0.5) * (log(from_one) - 1) + small_terms;
  return select(x == 1 || x == 2, 0, stirling - select(x < 1, log(x), 0));
}

Value positive_polygamma(Value x, int order) {
  if (order == 0) return special::positive_digamma(x);
  return order % 2 == 1 ? polygamma_magnitude(x, order) : -polygamma_magnitude(x, order);
}

Value positive_lbeta(Value a, Value b) {
  const Value large_terms = a * beta_growth(a, b) + b * beta_growth(b, a);
  return select(a == 1 && b == 1, 0, -(large_terms + beta_remainder(a, b)));
}

Value beta_growth(Value a, Value b) { return log1p(b / (a + 1)); }

Value beta_remainder(Value a, Value b) {
  using special::stirling_remainder;
  const Value total = a + b;
  // In this order no product leaves the range.
  const Value parallel = select(a < b, a, b) * (select(a < b, b, a) / total);
  const Value spread = sqrt((total + 1) * (1 / (a + 1)) * (1 / (b + 1)));
  const Value remainders = stirling_remainder(total + 1) - stirling_remainder(a + 1) - stirling_remainder(b + 1);
  return log(parallel * spread) + (remainders + (1 - special::kHalfLogTwoPi));
}

Value lbeta_slope(Value a, Value b) { return -(beta_growth(a, b) + beta_slope_remainder(a, b)); }

Value beta_slope_remainder(Value a, Value b) {
  // digamma_remainder(1 / t) is t / 2 + t^2 ratio(t), and this takes its divided difference between t and s.
  const Value s = 1 / (a + 1);
  const Value t = 1 / (a + b + 1);
  const Value drop = select(t == 0, 1, b * t) * s;
  const DividedDifference above(special::kDigammaAbove, t, s);
  const DividedDifference below(special::kDigammaBelow, t, s);
  const Value ratio = above.at_t / below.at_t;
  const Value ratio_slope = (above.slope - ratio * below.slope) / (below.at_t + drop * below.slope);
  return reciprocal_drop(a, b) + drop * (0.5 + (s + t) * ratio + s * s * ratio_slope);
}

Value digamma_remainder_drop(Value a, Value b) {
  // As above, with t^2 series(t^2), which keeps the relative accuracy of the drop for a large a.
  const Value s = 1 / a;
  const Value t = 1 / (a + b);
  const DividedDifference series(special::kDigammaSeries, s * s, t * t);
  return reciprocal_drop(a, b) * (0.5 + (s + t) * (series.slope * (t * t) + series.at_t));
}

}  // namespace vecfuse::ir

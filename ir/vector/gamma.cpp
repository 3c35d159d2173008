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

}  // namespace

Value positive_lgamma(Value x) {
  const Value from_one = select(x < 1, x + 1, x);
  const Value small_terms = special::stirling_remainder(from_one) + (special::kHalfLogTwoPi - 0.5);
  const Value stirling = (from_one - 0.5) * (log(from_one) - 1) + small_terms;
  return select(x == 1 || x == 2, 0, stirling - log(select(x < 1, x, 1)));
}

Value positive_polygamma(Value x, int order) {
  if (order == 0) return special::positive_digamma(x);
  return order % 2 == 1 ? polygamma_magnitude(x, order) : -polygamma_magnitude(x, order);
}

}  // namespace vecfuse::ir

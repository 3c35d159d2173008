#pragma once

#include <cstddef>

#include "ir/math/special_series.hpp"
#include "ir/vector/value.hpp"

// Differences of digamma as builder code. Subtracting two calls would lose every digit where b is far below a.
namespace vecfuse::ir {

/// 1 / a - 1 / (a + b), in a form that cancels neither in value nor in slope.
inline Value reciprocal_drop(Value a, Value b) { return 1 / (a * (1 + a / b)); }

/// special::digamma_remainder at a less that at a + b. Needs a >= special::kAsymptoticFrom and b >= 0.
inline Value digamma_remainder_drop(Value a, Value b) {
  const Value s = 1 / a;
  const Value t = 1 / (a + b);
  // Horner's rule for the series at s^2, and beside it for the divided difference between s^2 and t^2.
  const auto& series = special::kDigammaSeries;
  Value partial = series.back();
  Value divided = partial;
  for (std::size_t i = series.size() - 1; i-- > 0;) {
    partial = partial * (s * s) + series[i];
    divided = divided * (t * t) + partial;
  }
  return reciprocal_drop(a, b) * (0.5 + (s + t) * divided);
}

/// digamma(a) - digamma(a + b), the slope of lbeta(a, b) in a.
inline Value lbeta_slope(Value a, Value b) {
  const Value shifted = a + special::kAsymptoticFrom;
  Value rise = digamma_remainder_drop(shifted, b);
  for (int k = special::kAsymptoticFrom - 1; k > 0; --k) rise = rise + reciprocal_drop(a + k, b);
  return -(rise + reciprocal_drop(a, b) + log1p(b / shifted));
}

}  // namespace vecfuse::ir

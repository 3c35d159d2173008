#pragma once

#include "ir/vector/value.hpp"

// The gamma functions of positive numbers as builder code without branches, which runs in vectors.
namespace vecfuse::ir {

Value positive_lgamma(Value x);
/// Order 0 is digamma.
Value positive_polygamma(Value x, int order);

/// lbeta(a, b) is -(a beta_growth(a, b) + b beta_growth(b, a) + beta_remainder(a, b)), by Stirling's formula at a + 1,
/// b + 1 and a + b + 1. Its large terms cancel beforehand.
Value positive_lbeta(Value a, Value b);
/// log((a + b + 1) / (a + 1))
Value beta_growth(Value a, Value b);
Value beta_remainder(Value a, Value b);

// Differences of digamma. Subtracting two calls would lose every digit where b is far below a.

/// digamma(a) - digamma(a + b), the slope of lbeta(a, b) in a. It is -(beta_growth + beta_slope_remainder).
Value lbeta_slope(Value a, Value b);
Value beta_slope_remainder(Value a, Value b);
/// special::digamma_remainder at a less that at a + b. Needs a >= special::kAsymptoticFrom and b >= 0.
Value digamma_remainder_drop(Value a, Value b);

}  // namespace vecfuse::ir

#pragma once

// Scalar special functions that libm lacks, or has in a form that is not thread-safe or not accurate enough.
// None throws or loops for long.
namespace vecfuse::ir::special {

double erfc(double x);
double lgamma(double x);
/// The derivative of `order` (a whole number, 0 for digamma itself) of the digamma function.
double polygamma(double x, double order);
double lbeta(double a, double b);

/// log I_x(a, b) at the finite, positive odds x / (1 - x). With an infinite b it is log P(a, odds), the incomplete
/// gamma function, and with an infinite a it is log Q(b, odds).
double log_incomplete_value(double a, double b, double odds);
// Its derivatives in a, b and the logarithm of the odds. A node has no room for a fourth operand, so the caller negates
// those that it differentiates in. A curvature with only one of them negated is the second derivative in that one.
double log_incomplete_slope(double a, double b, double odds);
double log_incomplete_curvature(double a, double b, double odds);

}  // namespace vecfuse::ir::special

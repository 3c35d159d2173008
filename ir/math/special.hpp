#pragma once

// Scalar special functions that libm lacks, or has in a form that is not thread-safe or not accurate enough.
// None throws or loops for long.
namespace vecfuse::ir::special {

double erfc(double x);
double lgamma(double x);
/// The derivative of `order` (a whole number, 0 for digamma itself) of the digamma function.
double polygamma(double x, double order);
double lbeta(double a, double b);

}  // namespace vecfuse::ir::special

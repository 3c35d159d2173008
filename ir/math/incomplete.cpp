#include "ir/math/incomplete.hpp"

namespace vecfuse::ir::special {

double log_incomplete_value(double a, double b, double odds) { return log_incomplete<0>(a, b, odds); }
double log_incomplete_slope(double a, double b, double odds) { return log_incomplete<1>(a, b, odds); }
double log_incomplete_curvature(double a, double b, double odds) { return log_incomplete<2>(a, b, odds); }

}  // namespace vecfuse::ir::special

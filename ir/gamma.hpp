#pragma once

#include "ir/program.hpp"
#include "vecfuse/value.hpp"

// The gamma functions of positive numbers as builder code without branches, which runs in vectors.
namespace vecfuse::ir {

/// Order 0 is digamma.
Value positive_polygamma(Value x, int order);

/// Computes lgamma, digamma and trigamma of vectors by such code, and selects the scalar function's result only where
/// the argument is not positive. For a back end that skips a call whose result no lane selects.
Program inline_gamma_functions(const Program& program);

}  // namespace vecfuse::ir

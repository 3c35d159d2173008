#pragma once

#include "ir/vector/value.hpp"

// The gamma functions of positive numbers as builder code without branches, which runs in vectors.
namespace vecfuse::ir {

Value positive_lgamma(Value x);
/// Order 0 is digamma.
Value positive_polygamma(Value x, int order);

}  // namespace vecfuse::ir

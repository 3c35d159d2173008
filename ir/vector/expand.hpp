#pragma once

#include <utility>

#include "ir/math/op.hpp"
#include "ir/vector/value.hpp"

namespace vecfuse::ir {

/// A compound op in terms of primitives.
Value expansion(Op op, Value a, Value b, Value c);

/// Softplus or LogAddExp as `first + log1p(second)`: the larger exponent, and the smaller power over the larger.
std::pair<Value, Value> log_sum_parts(Op op, Value a, Value b);

/// `a - b`, but 0 where both are the same infinity: logaddexp and its slopes are functions of this.
Value log_ratio(Value a, Value b);

}  // namespace vecfuse::ir

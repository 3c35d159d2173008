#pragma once

#include "ir/op.hpp"
#include "vecfuse/value.hpp"

namespace vecfuse::ir {

/// A compound op in terms of primitives.
Value expansion(Op op, Value a, Value b);

/// `a - b`, but 0 where both are the same infinity: logaddexp and its slopes are functions of this.
Value log_ratio(Value a, Value b);

}  // namespace vecfuse::ir

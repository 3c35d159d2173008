#pragma once

#include <vector>

#include "ir/plan/plan.hpp"

namespace vecfuse::ir {

/// Outputs and the parts of a concatenation are computed straight into their place. This adds a Copy wherever that
/// cannot be: for scalars, for what lies in memory already, and for a value that is wanted in a second place. A routine
/// gets its scalars in memory, by copies too.
Program insert_copies(const Program& program);

/// Fills in the buffers and places of a plan that has its stages.
void assign_memory(Plan& plan, const std::vector<bool>& stored);

}  // namespace vecfuse::ir

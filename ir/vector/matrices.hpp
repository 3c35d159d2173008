#pragma once

#include <string>
#include <vector>

#include "ir/vector/routine.hpp"

namespace vecfuse::ir {

/// Calls the kernel, under the name of the user's function. An operand may be a scalar if it has one element.
Values call(Graph& graph, const std::string& name, const Dense& dense, Values operands);

/// The map that gives the whole of a matrix, from what is read of it.
Shares reading(Structure structure);

}  // namespace vecfuse::ir

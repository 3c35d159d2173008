#pragma once

#include <vector>

#include "ir/vector/program.hpp"

namespace vecfuse::ir {

/// By node: what holds of it for all data and parameters.
std::vector<Facts> infer_facts(const Program& program);

/// An op whose last bit depends on whose code computes it.
bool is_function(Op op);

}  // namespace vecfuse::ir

#pragma once

#include <vector>

#include "ir/vector/program.hpp"

namespace vecfuse::ir {

/// By node: what holds of it for all data and parameters.
std::vector<Facts> infer_facts(const Program& program);

}  // namespace vecfuse::ir

#pragma once

#include <vector>

#include "ir/vector/program.hpp"

namespace vecfuse::ir {

/// By node: how exact it must be for the comparisons, ties and edges of domains that it feeds.
std::vector<Exactness> exactness_needed(const Program& program);

}  // namespace vecfuse::ir

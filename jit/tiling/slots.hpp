#pragma once

#include <vector>

#include "jit/tiling/subloops.hpp"

namespace vecfuse::jit {

/// Gives each Take its slot, and adds a Leave where that value is first made. Returns the number of slots.
int assign_slots(std::vector<Phase>& phases);

}  // namespace vecfuse::jit

#pragma once

#include <vector>

#include "jit/tiling/subloops.hpp"

namespace vecfuse::jit {

/// Gives each LoadSlot its slot, and adds a StoreSlot where that value is first made. Returns the number of slots.
int assign_slots(std::vector<Subloop>& subloops);

}  // namespace vecfuse::jit

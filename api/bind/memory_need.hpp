#pragma once

#include "api/bind/bind.hpp"
#include "ir/plan/plan.hpp"

namespace vecfuse::api {

/// Throws std::bad_alloc, with the size that is to blame, unless the plan's results and scratch fit in memory.
void require_memory(const ir::Plan& plan, const SizeValues& sizes);

}  // namespace vecfuse::api

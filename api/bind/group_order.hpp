#pragma once

#include "api/bind/grouping.hpp"
#include "ir/array/transcript.hpp"

namespace vecfuse::api {

/// Throws Error if the program depends on the order of groups for which the data states none.
void require_stated_order(const ir::Written& written, const Grouping& grouping);

}  // namespace vecfuse::api

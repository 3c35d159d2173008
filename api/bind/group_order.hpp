#pragma once

#include "api/bind/grouping.hpp"
#include "ir/array/graph.hpp"

namespace vecfuse::api {

/// Throws Error if the program depends on the order of groups for which the data states none.
void require_stated_order(const array::Graph& graph, const Grouping& grouping);

}  // namespace vecfuse::api

#pragma once

#include <functional>
#include <vector>

#include "ir/array/graph.hpp"
#include "ir/vector/graph.hpp"

namespace vecfuse::ir {

struct Lowered {
  Program program;             ///< With its dead code. Its size ids and inputs are the array graph's, and then more.
  std::vector<NodeId> values;  ///< By array node.
};

/// Sees each array node's value as it is made, and gives the value that later nodes get for it.
using LoweringHook = std::function<Value(Graph& graph, array::NodeId id, Value value)>;

Lowered lower(const array::Graph& source, const LoweringHook& hook = {});

}  // namespace vecfuse::ir

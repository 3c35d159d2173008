#pragma once

#include <span>

#include "ir/vector/graph.hpp"

// Nodes are simplified as they are made, so every pass folds as it goes. Only exact identities are used: `0 * x`,
// `x - x` and even `x + 0` (which is not x at -0) stay. Elementwise ops are made by `apply` in value.hpp.
namespace vecfuse::ir {

/// A node like `like` (its op, size and payload) on other operands.
Value make(Graph& graph, const Node& like, Value a = {}, Value b = {}, Value c = {});

/// Leaves a value that has the size already as it is.
Value broadcast(Graph& graph, Value value, SizeId size);
/// With the size kScalar, an element.
Value slice_at(Value vector, const Size& offset, SizeId size);
/// Concatenation as a balanced tree, so that finding a part takes a logarithmic number of steps.
Value join(Graph& graph, std::span<const Value> parts);

}  // namespace vecfuse::ir

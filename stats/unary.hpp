#pragma once

#include "ir/vector/graph.hpp"
#include "stats/functions.hpp"

// What the bodies of the elementwise functions share.
namespace vecfuse::stats {

/// An op whose operands must fall on the right side of its ties and its domain's edges, as if the user had written it.
inline Value at_edge(Value op) {
  ir::Graph* graph = ir::Graph::of({op});
  if (graph != nullptr && graph->node(op).op == ir::Op::Broadcast)
    ir::Graph::require(graph->value(graph->node(op).args[0]), ir::Exactness::Edges);
  return ir::Graph::require(op, ir::Exactness::Edges);
}

/// A function of x alone, with its first two derivatives stated.
inline Value with_slopes(Value value, Value x, Value slope, Value curvature) {
  return with_partial(stop_gradient(value), x, with_partial(stop_gradient(slope), x, curvature));
}

}  // namespace vecfuse::stats

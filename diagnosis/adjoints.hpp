#pragma once

#include <vector>

#include "ir/array/graph.hpp"
#include "vecfuse/diagnose.hpp"

namespace vecfuse::api {

/// The objective's derivatives by some nodes, in ascending order, of a graph of the evaluation's program.
/// Those nodes are computed as they are written, where folding might have looked through them.
std::vector<std::vector<double>> adjoints_of(const Evaluation& evaluation, const Options& options,
                                             const array::Graph& graph, const std::vector<array::NodeId>& nodes);

}  // namespace vecfuse::api

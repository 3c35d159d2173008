#pragma once

#include <algorithm>
#include <queue>
#include <vector>

#include "ir/vector/program.hpp"

namespace vecfuse::ir {

/// The roots and the nodes that they depend on, in order, in a time that does not grow with the rest of the program.
/// Operand `k` of a node counts only if `follows(node, k)`.
std::vector<NodeId> nodes_behind(const Program& program, std::span<const NodeId> roots, auto follows) {
  std::vector<NodeId> nodes;
  for (std::priority_queue<NodeId> waiting(roots.begin(), roots.end()); !waiting.empty();) {
    const NodeId id = waiting.top();
    waiting.pop();
    if (!nodes.empty() && nodes.back() == id) continue;
    nodes.push_back(id);
    for (std::size_t k = 0; k < info(program[id].op).arity; ++k) {
      if (follows(program[id], k)) waiting.push(program[id].args[k]);
    }
  }
  std::ranges::reverse(nodes);
  return nodes;
}

/// The work behind a node and the node itself, numbered from 0.
inline std::vector<Node> extract_nodes(const Program& program, NodeId last) {
  const std::vector<NodeId> kept = nodes_behind(program, {&last, 1}, [](const Node&, std::size_t) { return true; });
  std::vector<Node> nodes;
  nodes.reserve(kept.size());
  for (const NodeId id : kept) {
    Node& node = nodes.emplace_back(program[id]);
    for (NodeId& operand : std::span(node.args).first(info(node.op).arity))
      operand = static_cast<NodeId>(std::ranges::lower_bound(kept, operand) - kept.begin());
  }
  return nodes;
}

}  // namespace vecfuse::ir

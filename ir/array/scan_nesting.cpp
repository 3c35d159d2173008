#include "ir/array/scan_nesting.hpp"

#include <algorithm>

namespace vecfuse::array {

ScanNesting::ScanNesting(const Graph& graph) : graph_(graph), scans_{{0, {}}} {
  // A scan comes after those inside it.
  for (NodeId id = graph.node_count(); id-- > 0;) {
    const Node& node = graph[id];
    if (node.op != Op::Scan || node.body_result().result != 0 || !has_history(node.body)) continue;
    std::vector<NodeId>& around = scans_[node.body_result().body] = scans_around(node.body);
    around.push_back(id);
  }
}

std::vector<NodeId> ScanNesting::nodes_in(NodeId scan) const {
  std::vector<NodeId> nodes;
  for (NodeId id = graph_.body(graph_[scan].body_result().body).arguments.front(); id < scan; ++id)
    if (has_history(graph_[id].body) && std::ranges::count(scans_around(graph_[id].body), scan) > 0)
      nodes.push_back(id);
  return nodes;
}

}  // namespace vecfuse::array

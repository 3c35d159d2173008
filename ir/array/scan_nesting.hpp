#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "ir/array/graph.hpp"

namespace vecfuse::array {

/// Which scans each node is computed in. That goes by what the node depends on, and not by where it was written.
class ScanNesting {
 public:
  /// The graph outlives this.
  explicit ScanNesting(const Graph& graph);

  /// False inside an ode, whose solver chooses when to compute it, and in a body that was never finished.
  bool has_history(std::uint32_t body) const { return scans_.contains(body); }
  /// For a body with a history: the first node of each scan around it, from the outermost to its own.
  const std::vector<NodeId>& scans_around(std::uint32_t body) const { return scans_.at(body); }
  /// The nodes of such a scan's step, with those of the scans inside it.
  std::vector<NodeId> nodes_in(NodeId scan) const;

 private:
  const Graph& graph_;
  std::map<std::uint32_t, std::vector<NodeId>> scans_;
};

}  // namespace vecfuse::array

#pragma once

#include <vector>

#include "ir/vector/fold.hpp"
#include "ir/vector/graph.hpp"

namespace vecfuse::ir {

/// Builds one program from another, node by node. Every pass is one of these.
class Rewriter {
 public:
  explicit Rewriter(const Program& from)
      : from_(from), graph_(from, from.nodes.size()), rewritten_(from.nodes.size()) {}

  /// Replaces each node in order by `rule(id)`, which may give `copy(id)`.
  template <class Rule>
  void run(Rule rule) {
    for (NodeId id = 0; id < from_.node_count(); ++id) {
      graph_.line = from_[id].line;
      graph_.exactness = from_[id].exactness;
      rewritten_[id] = graph_.id(broadcast(graph_, rule(id), from_[id].size));
    }
    graph_.exactness = Exactness::Free;
  }
  void copy_all() {
    run([this](NodeId id) { return copy(id); });
  }

  /// What an earlier node of the old program has become.
  Value operator[](NodeId id) { return graph_.value(rewritten_[id]); }
  /// The same for a node's operand; 0 past its arity.
  Value operand(const Node& node, std::size_t k) { return k < info(node.op).arity ? (*this)[node.args[k]] : Value(); }
  Value copy(NodeId id) {
    const Node& node = from_[id];
    return make(graph_, node, operand(node, 0), operand(node, 1), operand(node, 2));
  }

  Graph& graph() { return graph_; }

  /// The new program, with the old one's outputs.
  Program finish() {
    for (const Output& output : from_.outputs) graph_.output(output.name, (*this)[output.node]);
    return graph_.finish();
  }

 private:
  const Program& from_;
  Graph graph_;
  std::vector<NodeId> rewritten_;
};

}  // namespace vecfuse::ir

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/vector/fold.hpp"
#include "ir/vector/graph.hpp"

namespace vecfuse::ir {

/// Builds one program from another, node by node. Every pass is one of these.
class Rewriter {
 public:
  explicit Rewriter(const Program& from)
      : from_(from), own_(std::in_place, from, from.nodes.size()), graph_(*own_), rewritten_(from.nodes.size()) {}
  /// Inlines a body that `import_body` has made for the graph. The arguments outlive this.
  Rewriter(const Program& body, Graph& into, std::span<const Value> arguments)
      : from_(body), graph_(into), arguments_(arguments), rewritten_(body.nodes.size()) {}

  /// Replaces each node in order by `rule(id)`, which may give `copy(id)`.
  template <class Rule>
  void run(Rule rule) {
    const std::uint32_t line = graph_.line;
    for (NodeId id = 0; id < from_.node_count(); ++id) {
      graph_.line = from_[id].line;
      graph_.exactness = from_[id].exactness;
      rewritten_[id] = graph_.id(broadcast(graph_, rule(id), from_[id].size));
    }
    graph_.exactness = Exactness::Free;
    if (!own_) graph_.line = line;
  }
  void copy_all() {
    run([this](NodeId id) { return copy(id); });
  }

  /// What an earlier node of the old program has become.
  Value operator[](NodeId id) { return graph_.value(rewritten_[id]); }
  /// The same for a node's operand; 0 past its arity.
  Value operand(const Node& node, std::size_t k) { return k < info(node.op).arity ? (*this)[node.args[k]] : Value(); }
  std::vector<Value> all(std::span<const NodeId> ids) {
    std::vector<Value> values;
    values.reserve(ids.size());
    for (const NodeId id : ids) values.push_back((*this)[id]);
    return values;
  }
  std::vector<Value> outputs() {
    std::vector<Value> values;
    values.reserve(from_.outputs.size());
    for (const Output& output : from_.outputs) values.push_back((*this)[output.node]);
    return values;
  }
  Value copy(NodeId id) {
    const Node& node = from_[id];
    if (node.op == Op::Input && !own_) return arguments_[node.input()];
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
  std::optional<Graph> own_;
  Graph& graph_;
  std::span<const Value> arguments_;
  std::vector<NodeId> rewritten_;
};

}  // namespace vecfuse::ir

#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/vector/program.hpp"
#include "ir/vector/value.hpp"

namespace vecfuse::ir {

/// A program under construction. Asking for a node that it already has gives that node, which is all the
/// common-subexpression elimination there is.
class Graph {
 public:
  explicit Graph(Signature signature, std::size_t expected_nodes = 0);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  /// The node as given. `make` in fold.hpp is the way in that simplifies.
  Value intern(Node node);
  /// Raises the exactness of the value's node.
  static Value require(Value value, Exactness least);
  Value constant(double number);
  Value count(SizeId size);
  Value input(std::size_t position);
  /// Appends to the signature.
  Value declare(Input input);
  void output(const std::string& name, Value value);

  /// A literal becomes a constant node.
  NodeId id(Value value);
  Value value(NodeId id);
  /// A copy, since the array moves as it grows.
  Node node(Value value) { return program_[id(value)]; }
  SizeId size_id(const Size& size) { return program_.sizes.intern(size); }

  Program& program() { return program_; }
  /// Leaves the graph empty.
  Program finish() { return without_dead_code(std::move(program_)); }

  /// The graph that the values belong to, or null if all are literals.
  static Graph* of(std::initializer_list<Value> values);
  static std::optional<double> constant_of(Value value);

  /// The line of the source that new nodes come from.
  std::uint32_t line = 0;
  /// The least that new nodes get, and old ones that are asked for again.
  Exactness exactness = Exactness::Free;

  /// Gives the logarithm of a positive value, if it can keep the tails. See stats/links.hpp.
  using FindLog = std::function<std::optional<Value>(Value)>;
  /// For nodes that lowering has made of an array operation: their logarithm, from those of its operand.
  std::unordered_map<NodeId, std::function<std::optional<Value>(const FindLog&)>> logarithms;

 private:
  NodeId& slot_for(const Node& node);

  Program program_;
  /// Open addressing over node ids: programs of millions of nodes pass through here once for each pass.
  std::vector<NodeId> slots_;
};

}  // namespace vecfuse::ir

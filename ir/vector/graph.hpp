#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "ir/array/transcript.hpp"
#include "ir/vector/program.hpp"
#include "vecfuse/value.hpp"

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
  /// The node, with the call that `given_by` marked the value with.
  Transcript::Use use(Value value);
  static Value given_by(Value value, std::size_t call);
  /// A copy, since the array moves as it grows.
  Node node(Value value) { return program_[id(value)]; }
  SizeId size_id(const Size& size) { return program_.sizes.intern(size); }

  Program& program() { return program_; }
  /// Leaves the graph empty.
  Program finish() { return without_dead_code(std::move(program_)); }

  /// The graph that the values belong to, or null if all are literals. Throws Error if there are two.
  static Graph* of(std::initializer_list<Value> values);
  static std::optional<double> constant_of(Value value);
  static Value input_of(Index index) { return index.input_; }
  static Value input_of(Matrix matrix) { return matrix.input_; }
  static Index as_index(Value input) { return Index(input); }
  static Matrix as_matrix(Value input) { return Matrix(input); }

  /// Where in the source new nodes stand.
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  /// The least that new nodes get, and old ones that are asked for again.
  Exactness exactness = Exactness::Free;
  /// Of the inputs and of the outputs that a Builder has declared.
  std::unordered_set<std::string> input_names;
  std::unordered_set<std::string> output_names;
  /// Only a Builder keeps one.
  std::optional<Transcript> transcript;

 private:
  NodeId& slot_for(const Node& node);

  Program program_;
  /// Open addressing over node ids: programs of millions of nodes pass through here once for each pass.
  std::vector<NodeId> slots_;
};

/// Whether two values are the same node or the same number. (Their `==` builds a comparison.)
bool identical(Value a, Value b);
SizeId size_of(Value value);

}  // namespace vecfuse::ir

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

#include "ir/array/limits.hpp"
#include "ir/vector/value.hpp"
#include "vecfuse/program.hpp"

// A program as its author wrote it: one node for each operation, never folded, dead code included. It has no derivative
// rules and no fusion. The printer and diagnosis read it, and ir/lower makes the vector program of it.
namespace vecfuse::array {

enum class Op : std::uint8_t {
  Input,
  Constant,
  Let,    ///< Its operand, under a name. It lets a probe tell the uses of the name from other uses of the operand.
  Count,  ///< A size as a number.
  Map,    ///< A function of each element. A scalar goes with any shape.
  Reduce,
  Cumsum,
  Take,        ///< (v, index)
  ScatterAdd,  ///< (v, index)
  MatVec,      ///< (v, matrix): matrix @ v
  VecMat,      ///< (v, matrix): v @ matrix
  Slice,       ///< With no axis, one element.
  Concat,
};

/// A row of vecfuse/functions.def.
struct Function {
  std::string_view name;        ///< As text spells it, such as `exp` or `+`.
  std::string_view parameters;  ///< As in `a, b`. A final `...` stands for any number more.
  /// The public function.
  Value (*build)(std::span<const Value>) = nullptr;

  // For a function that is a node of its own.
  Op op = Op::Map;
  ir::Value (*expand)(std::span<const ir::Value>) = nullptr;
  /// A primitive's ties and edges are the user's own, whereas the branches of an expansion agree where they meet.
  ir::Exactness exactness = ir::Exactness::Free;
  bool is_operator = false;
  /// For a Map whose sum has a quicker form: that form, of its operands and of the sum row by row.
  ir::Value (*expand_sum)(std::span<const ir::Value>, ir::Value) = nullptr;
  /// For a Map whose formula depends on which operands vary by row: one formula for all, so that equal numbers give
  /// equal results where those decide an answer.
  ir::Value (*expand_uniformly)(std::span<const ir::Value>) = nullptr;
};

using NodeId = std::uint32_t;
/// The size along each axis. A scalar has none.
using Shape = std::vector<ir::SizeId>;

/// In the source, from 1; or 0 if it is not known.
struct Position {
  int line = 0;
  int column = 0;
};

struct Node {
  Op op;
  Shape shape{};
  std::vector<NodeId> operands{};
  std::variant<std::uint32_t, double, const Function*> attribute{};  ///< Read it through the accessors below.
  Position position{};

  std::size_t input() const { return std::get<std::uint32_t>(attribute); }            ///< Input
  double constant() const { return std::get<double>(attribute); }                     ///< Constant
  ir::SizeId counted() const { return std::get<std::uint32_t>(attribute); }           ///< Count
  ir::SizeId offset() const { return std::get<std::uint32_t>(attribute); }            ///< Slice
  const Function& function() const { return *std::get<const Function*>(attribute); }  ///< Map, Reduce, Cumsum

  bool is_operation() const { return op != Op::Input && op != Op::Constant && op != Op::Let; }
  /// Along its first axis.
  ir::SizeId size() const { return shape.empty() ? ir::kScalar : shape.front(); }
};

struct Named {
  std::string name;
  NodeId node;
};

/// Each node comes after its operands. What adds to it throws Error past a limit.
class Graph : public ir::Signature {
 public:
  const Node& operator[](NodeId id) const { return nodes_[id]; }
  NodeId node_count() const { return static_cast<NodeId>(nodes_.size()); }
  const std::vector<Named>& outputs() const { return outputs_; }
  /// The Let nodes.
  const std::vector<Named>& names() const { return names_; }

  Value add(Node node);
  Value constant(double number);
  Value input(ir::Input declared);
  Value let(std::string name, Value value);
  void output(const std::string& name, Value value);

  /// A literal becomes a constant node.
  NodeId id(Value value);
  Value value(NodeId id);

  /// The graph that the values belong to, or null if all are literals. Throws Error if there are two.
  static Graph* of(std::span<const Value> values);
  static Graph& of(const Builder& builder) { return *builder.graph_; }
  static double literal(Value value) { return value.number_; }
  static Value input_of(Index index) { return index.input_; }
  static Value input_of(Matrix matrix) { return matrix.input_; }
  static Index as_index(Value input) { return Index(input); }
  static Matrix as_matrix(Value input) { return Matrix(input); }

  Position position;  ///< Of the nodes that are added next.
  SizeLimiter limiter;

 private:
  void check_size();

  std::vector<Node> nodes_;
  std::vector<Named> outputs_;
  std::vector<Named> names_;
  std::size_t operations_ = 0;
  std::unordered_map<std::uint64_t, NodeId> constants_;  ///< By their bits.
  std::unordered_set<std::string> input_names_;
  std::unordered_set<std::string> output_names_;
};

/// The function's node; or its value, if all the arguments are literals. Throws Error if their shapes do not fit.
Value call(const Function& function, std::span<const Value> arguments);

/// Throws the Error for a program that is built wrongly.
[[noreturn]] void fail(const std::string& message);

}  // namespace vecfuse::array

#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

#include "ir/array/interface.hpp"
#include "ir/array/limits.hpp"
#include "ir/vector/value.hpp"
#include "vecfuse/arrays.hpp"
#include "vecfuse/program.hpp"
#include "vecfuse/recurrences.hpp"

namespace vecfuse::ir {
struct RegisteredFunction;
struct Tensor;
}  // namespace vecfuse::ir

// A program as its author wrote it: one node for each operation, never folded, dead code included. It has no derivative
// rules and no fusion. The printer and diagnosis read it, and ir/lower makes the vector program of it.
namespace vecfuse::array {

enum class Op : std::uint8_t {
  Input,
  Constant,
  Let,    ///< Its operand, under a name. It lets a probe tell the uses of the name from other uses of the operand.
  Count,  ///< A size as a number.
  Iota,
  Map,         ///< A function of each element, with broadcasting.
  Reduce,      ///< Over `axes`.
  Along,       ///< A function of each line along one axis, which keeps the shape.
  Batch,       ///< A function of the last axes of its operands, with broadcasting over the others.
  Subscript,   ///< (v, indices...). The axes of the indices stand in the result from `axes[0]` on.
  ScatterAdd,  ///< (v, index)
  Matmul,
  Argument,   ///< Stands in a body for a state, a row or the time. Its operand is where that starts from.
  Scan,       ///< One result of it: (initial states..., sequences..., what its body uses from outside...)
  Ode,        ///< (initial state, first time, times, what its body uses from outside...)
  Host,       ///< A function that the host has registered.
  Transpose,  ///< Axis k of the result is `axes[k]` of the operand.
  Reshape,
  Broadcast,
  Concat,  ///< Along `axes[0]`.
};

using Axes = std::vector<std::size_t>;

inline Axes consecutive_axes(std::size_t count, std::size_t first = 0) {
  Axes axes(count);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

/// A function of the language. Most are rows of vecfuse/functions.def.
struct Function {
  std::string_view name;        ///< As text spells it, such as `exp` or `+`.
  std::string_view parameters;  ///< As in `a, b`. A final `...` stands for any number more.
  /// The public function.
  Value (*build)(std::span<const Value>) = nullptr;

  // For a function that is a node of its own.
  Op op = Op::Map;
  /// For a Map; or for a Reduce or an Along of a plain vector, unless it has only `lower`.
  ir::Value (*expand)(std::span<const ir::Value>) = nullptr;
  /// A primitive's ties and edges are the user's own, whereas the branches of an expansion agree where they meet.
  ir::Exactness exactness = ir::Exactness::Free;
  bool is_operator = false;
  /// For a Map whose sum has a quicker form: that form, of its operands and of the sum row by row.
  ir::Value (*expand_sum)(std::span<const ir::Value>, ir::Value) = nullptr;
  /// For a Map whose formula depends on which operands vary by row: one formula for all, so that equal numbers give
  /// equal results where those decide an answer.
  ir::Value (*expand_uniformly)(std::span<const ir::Value>) = nullptr;

  /// The public function, if it can take an axis.
  Value (*build_along)(std::span<const Value>, const Axis&) = nullptr;
  /// For all but a Map. Axes of length 1 may be left in the result.
  ir::Tensor (*lower)(std::span<const ir::Tensor>, const Axes&) = nullptr;
  /// For a Batch: the last axes of each operand, parted by commas. Equal letters are equal sizes, as in `k,k`.
  std::string_view cores{};
  /// If its first operand is a category: how many more categories there are than the size of its last axis.
  std::optional<int> more_categories{};

  /// How many last axes of an operand it takes whole.
  std::size_t core_rank(std::size_t operand) const;
};

using NodeId = std::uint32_t;

/// In the source, from 1; or 0 if it is not known.
struct Position {
  int line = 0;
  int column = 0;
  std::uint32_t context = 0;  ///< See Graph::context; 0 for none.
};

/// What an operation is part of: a call of a function that the text defines, or what a builder's user has labelled.
struct Context {
  std::string name;
  std::optional<Position> call{};
};

/// What a Subscript does with one axis of its operand, or a new axis.
struct Selection {
  Subscript::Kind kind;             ///< No Ellipsis.
  ir::SizeId length = ir::kScalar;  ///< Of that axis.
  ir::SizeId begin = ir::kScalar;
  ir::SizeId end = ir::kScalar;
  ir::SizeId count = ir::kScalar;
  std::int64_t step = 1;

  bool is_whole() const { return kind == Subscript::Kind::Range && count == length && step == 1; }
};

/// The function of a scan or an ode. Its nodes stand among the others, from its first argument to its caller.
struct Body {
  std::vector<NodeId> arguments{};  ///< The states and the rows; or the time and the state.
  std::size_t states = 0;
  std::vector<NodeId> results{};
  OdeOptions options{};
};

struct BodyResult {
  std::uint32_t body;
  std::uint32_t result;
};

struct Node {
  Op op;
  Shape shape{};
  std::vector<NodeId> operands{};
  /// Read it through the accessors below.
  std::variant<std::uint32_t, double, const Function*, BodyResult, std::shared_ptr<const ir::RegisteredFunction>>
      attribute{};
  Axes axes{};
  ir::SizeId into = ir::kScalar;        ///< If it is an index, or a rearrangement of one: what it points into.
  std::vector<Selection> selections{};  ///< Of a Subscript.

  // Graph::add sets these.
  ir::SizeId size = ir::kScalar;  ///< The number of its elements.
  bool varies = false;
  bool is_condition = false;  ///< NumPy would hold it as truth values.
  std::uint32_t body = 0;     ///< The innermost whose arguments it depends on, or 0. See Graph::body.
  Position position{};

  std::size_t input() const { return std::get<std::uint32_t>(attribute); }            ///< Input
  double constant() const { return std::get<double>(attribute); }                     ///< Constant
  ir::SizeId counted() const { return std::get<std::uint32_t>(attribute); }           ///< Count
  const Function& function() const { return *std::get<const Function*>(attribute); }  ///< Map, Reduce, Along, Batch
  BodyResult body_result() const { return std::get<BodyResult>(attribute); }          ///< Scan, Ode
  const auto& host_function() const {
    return std::get<std::shared_ptr<const ir::RegisteredFunction>>(attribute);
  }  ///< Host

  bool has_function() const { return std::holds_alternative<const Function*>(attribute); }
  bool is_operation() const { return op != Op::Input && op != Op::Constant && op != Op::Let; }
  /// Its elements are those of its first operand, or for a Concat of all.
  bool only_moves() const { return op == Op::Let || op == Op::Subscript || op >= Op::Transpose; }
  bool is_index() const { return into != ir::kScalar; }
};

struct Named {
  std::string name;
  NodeId node;
};

/// A parameter whose input holds free numbers. Its own nodes go from that input to its Jacobian.
struct Constrained {
  Declaration declared;  ///< With the shape of its value.
  Constraint::Kind kind;
  std::optional<NodeId> lower{};
  std::optional<NodeId> upper{};
  NodeId value = 0;
  NodeId log_jacobian = 0;
};

/// Each node comes after its operands. What adds to it throws Error past a limit.
class Graph : public Interface {
 public:
  const Node& operator[](NodeId id) const { return nodes_[id]; }
  NodeId node_count() const { return static_cast<NodeId>(nodes_.size()); }
  /// As they were written.
  const std::vector<Named>& outputs() const { return outputs_; }
  /// The Let nodes.
  const std::vector<Named>& names() const { return names_; }
  /// The node of an output, which for a scalar objective may have the Jacobians added.
  NodeId result(std::size_t output, bool jacobian) const;
  /// The nodes from here on only add the Jacobians.
  NodeId written_count() const { return written_count_; }
  /// A constrained parameter has the shape of its value here.
  const Declaration& as_declared(std::size_t input) const;
  /// What a node is, behind any names.
  NodeId unnamed(NodeId id) const;

  Value add(Node node);
  Value constant(double number);
  Value input(Declaration declared);
  Value let(std::string name, Value value);
  void output(const std::string& name, Value value);
  /// Lists the size names that no input has, and adds the Jacobians to the objective.
  void finish();

  /// Bodies count from 1, and an inner one has a higher number. A node of one that has been closed cannot be used.
  const Body& body(std::uint32_t number) const { return bodies_[number - 1]; }
  std::uint32_t open_body();
  /// Of the body that was opened last.
  Value argument(Value source, Shape shape, bool varies);
  /// Gives the nodes from outside that it uses.
  std::vector<NodeId> close_body(Body finished);
  /// For one whose function has failed.
  void abandon_body() { open_bodies_.pop_back(); }

  Shape intern(const vecfuse::Shape& lengths);
  /// Fails now if the size is sure to be negative, and at bind if it may be. `is_placed` adds the position there.
  void require(const Size& room, const std::string& failure, bool is_placed = true);

  /// Gives the number for a Position.
  std::uint32_t add_context(Context context);
  const Context& context(const Position& of) const { return contexts_[of.context - 1]; }
  /// Such as `m.vf:3:7: `, with any calls or label. It may be empty.
  std::string place(const Position& of) const;
  /// Throws the Error for an operation that is built wrongly, with its label.
  [[noreturn]] void fail(const std::string& message) const;

  /// A literal becomes a constant node.
  NodeId id(Value value);
  /// The same, but it fails for an index.
  NodeId number(Value value);
  Value value(NodeId id);

  /// The graph that the values belong to, or null if all are literals. Throws Error if there are two.
  static Graph* of(std::span<const Value> values);
  /// The same for an operation that needs one.
  static Graph& needed_by(std::string_view operation, std::span<const Value> values);
  static Graph& of(const Builder& builder) { return *builder.graph_; }
  static double literal(Value value) { return value.number_; }

  Position position;                               ///< Of the nodes that are added next.
  std::map<std::size_t, Constrained> constraints;  ///< By input.
  SizeLimiter limiter;

 private:
  void add_size_names(const Size& size);
  void check_size();

  std::vector<Node> nodes_;
  std::vector<Named> outputs_;
  std::vector<Named> names_;
  std::vector<Context> contexts_;
  std::vector<Body> bodies_;
  std::vector<std::uint32_t> open_bodies_;
  NodeId written_count_ = 0;
  std::optional<NodeId> objective_with_jacobians_;
  std::size_t operations_ = 0;
  std::unordered_map<std::uint64_t, NodeId> constants_;  ///< By their bits.
  std::unordered_set<std::string> input_names_;
  std::unordered_set<std::string> output_names_;
};

/// Throws the Error for a program that is built wrongly.
[[noreturn]] void fail(const std::string& message);

}  // namespace vecfuse::array

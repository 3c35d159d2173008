// The shape that each operation gives, with the checks that a user's operands need.

#include <fmt/format.h>

#include <map>

#include "ir/array/graph.hpp"

namespace vecfuse {
namespace {

using array::fail;
using array::Graph;
using array::Node;
using array::Op;

/// Maps `v` through an index or a matrix: from its extent to its rows, or back.
Value map_through(Op op, Value v, Value input) {
  Graph& graph = *Graph::of(std::array{v, input});
  Node node{op, {}, {graph.id(v), graph.id(input)}};
  const ir::Input& declared = graph.inputs[graph[node.operands[1]].input()];
  const bool from_rows = op == Op::ScatterAdd || op == Op::VecMat;
  const ir::SizeId expected = from_rows ? declared.size : declared.extent;
  const ir::SizeId given = graph[node.operands[0]].size();
  if (given != expected && (op != Op::ScatterAdd || given != ir::kScalar)) {
    const std::string size = graph.sizes[expected].to_string();
    const std::string has =
        declared.role == ir::Input::Role::Matrix
            ? fmt::format("matrix '{}' has {} {}", declared.name, size, from_rows ? "rows" : "columns")
            : fmt::format("index '{}' {} size {}", declared.name, from_rows ? "has" : "points into vectors of", size);
    fail(fmt::format("the sizes do not match: {}, but {}", has,
                     v.size() ? "the vector has size " + v.size()->to_string() : "it is used with a scalar"));
  }
  node.shape = {from_rows ? declared.extent : declared.size};
  return graph.add(std::move(node));
}

/// Without an end, one element. It checks now what is known now, and leaves the rest for bind.
Value take_range(Value v, const Size& begin, const std::optional<Size>& end) {
  const std::string what = end ? fmt::format("the slice from {} to {}", begin.to_string(), end->to_string())
                               : "element " + begin.to_string();
  const std::optional<Size> length = v.size();
  if (!length) fail(what + " is taken of a scalar");
  Graph& graph = *Graph::of({&v, 1});
  const std::string failure = fmt::format("{} is out of range for a vector of size {}", what, length->to_string());
  const Size count = end ? *end - begin : 1;
  for (const Size& room : {begin, count, *length - begin - count}) {
    if (ir::never_negative(room)) continue;
    if (ir::never_negative(Size(-1) - room)) fail(failure);
    const auto [line, column] = graph.position;
    const std::string place = line == 0 ? "" : fmt::format("{}:{}:{}: ", graph.source, line, column);
    graph.requirements.push_back({graph.sizes.intern(room), place + failure});
  }
  graph.limiter.add_position(what);
  const array::Shape shape = end ? array::Shape{graph.sizes.intern(count)} : array::Shape{};
  return graph.add({Op::Slice, shape, {graph.id(v)}, graph.sizes.intern(begin)});
}

}  // namespace

Value array::call(const Function& function, std::span<const Value> arguments) {
  Graph* graph = Graph::of(arguments);
  if (graph == nullptr) {
    std::vector<ir::Value> numbers;
    for (const Value argument : arguments) numbers.emplace_back(Graph::literal(argument));
    return ir::constant_of(function.expand(numbers)).value();
  }
  Node node{.op = function.op, .attribute = &function};
  node.operands.reserve(arguments.size());
  for (const Value argument : arguments) {
    const Node& operand = (*graph)[node.operands.emplace_back(graph->id(argument))];
    if (operand.shape.empty() || function.op == Op::Reduce) continue;
    if (node.shape.empty()) node.shape = operand.shape;
    if (node.shape == operand.shape) continue;
    fail(fmt::format("the sizes do not match: one vector has size {} and the other {}",
                     graph->sizes[node.size()].to_string(), graph->sizes[operand.size()].to_string()));
  }
  return graph->add(std::move(node));
}

std::optional<Size> Value::size() const {
  if (graph_ == nullptr || (*graph_)[node_].shape.empty()) return std::nullopt;
  return graph_->sizes[(*graph_)[node_].size()];
}

Value gather(Value v, Index index) { return map_through(Op::Take, v, Graph::input_of(index)); }
Value scatter_add(Value v, Index index) { return map_through(Op::ScatterAdd, v, Graph::input_of(index)); }
Value matmul(Matrix matrix, Value v) { return map_through(Op::MatVec, v, Graph::input_of(matrix)); }
Value matmul(Value v, Matrix matrix) { return map_through(Op::VecMat, v, Graph::input_of(matrix)); }

Value element(Value v, const Size& position) { return take_range(v, position, std::nullopt); }
Value slice(Value v, const Size& begin, const Size& end) { return take_range(v, begin, end); }

Value concat(const std::vector<Value>& parts) {
  Graph* graph = Graph::of(parts);
  if (graph == nullptr) fail("concat needs a part that comes from a builder; Builder::constant makes one of a number");
  Node node{Op::Concat};
  std::map<ir::SizeId, std::int64_t> counts;  // Adding sizes is slow, and there may be a million parts.
  for (const Value part : parts) ++counts[(*graph)[node.operands.emplace_back(graph->id(part))].size()];
  Size total;
  for (const auto& [size, count] : counts) total = total + count * graph->sizes[size];
  node.shape = {graph->sizes.intern(total)};
  return graph->add(std::move(node));
}

}  // namespace vecfuse

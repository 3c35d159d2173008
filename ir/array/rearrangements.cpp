// The operations that only move elements. They take indices as well as numbers.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "ir/array/operations.hpp"

namespace vecfuse {
namespace {

using array::describe;
using array::Graph;
using array::Node;
using array::Op;

/// A node of one operand, still without its shape.
Node rearrangement(Graph& graph, Op op, Value v) {
  const array::NodeId operand = graph.id(v);
  return {.op = op, .operands = {operand}, .into = graph[operand].into};
}

array::Shape checked_shape(Graph& graph, const Shape& shape) {
  for (const Size& size : shape) graph.require(size, fmt::format("the size {} is negative", size.to_string()));
  return graph.intern(shape);
}

/// The length that `from` has beyond the lengths of `known`, if the formulas show it.
std::optional<Size> remaining_length(Shape from, const Shape& known) {
  std::int64_t divisor = 1;
  for (const Size& length : known) {
    if (const auto same = std::ranges::find(from, length); same != from.end()) {
      from.erase(same);
    } else if (length.is_constant() && length.constant() > 0) {
      divisor = (divisor * length).constant();
    } else {
      return std::nullopt;
    }
  }
  return quotient(array::element_count(from), divisor);
}

}  // namespace

Value transpose(Value v, const std::vector<int>& axes) {
  Graph& graph = Graph::needed_by("transpose", {&v, 1});
  Node node = rearrangement(graph, Op::Transpose, v);
  const array::Shape& shape = graph[node.operands[0]].shape;
  array::Axes all(shape.size());
  std::iota(all.rbegin(), all.rend(), 0);
  for (const int number : axes) node.axes.push_back(array::checked_axis(graph, number, shape));
  if (axes.empty()) node.axes = all;
  if (!std::ranges::is_permutation(node.axes, all))
    graph.fail(fmt::format("transpose needs each axis of {} once", describe(graph, shape)));
  for (const std::size_t axis : node.axes) node.shape.push_back(shape[axis]);
  return graph.add(std::move(node));
}

Value reshape(Value v, const Shape& shape) {
  Graph& graph = Graph::needed_by("reshape", {&v, 1});
  Node node = rearrangement(graph, Op::Reshape, v);
  const std::string failure = fmt::format("{} cannot be reshaped to {}", describe(graph, graph[node.operands[0]].shape),
                                          graph.to_string(graph.intern(shape)));
  Shape lengths = shape;
  if (const auto open = std::ranges::find(lengths, Size(-1)); open != lengths.end()) {
    Shape others = shape;
    others.erase(others.begin() + (open - lengths.begin()));
    const std::optional<Size> rest = remaining_length(v.shape(), others);
    if (!rest) graph.fail(failure + "; write the size in place of -1");
    *open = *rest;
  }
  node.shape = checked_shape(graph, lengths);
  // Data such as `y[N]` may well be a table of J rows and K columns.
  const Size excess = array::element_count(lengths) - array::element_count(v.shape());
  graph.require(excess, failure);
  graph.require(Size(0) - excess, failure);
  return graph.add(std::move(node));
}

Value broadcast_to(Value v, const Shape& shape) {
  Graph& graph = Graph::needed_by("broadcast_to", {&v, 1});
  Node node = rearrangement(graph, Op::Broadcast, v);
  node.shape = checked_shape(graph, shape);
  const array::Shape& from = graph[node.operands[0]].shape;
  if (array::common_shape(graph, from, node.shape) != node.shape)
    graph.fail(fmt::format("{} cannot be broadcast to {}", describe(graph, from), graph.to_string(node.shape)));
  return graph.add(std::move(node));
}

Value concat(const std::vector<Value>& parts) { return concat(parts, Axis(0)); }

Value concat(const std::vector<Value>& parts, const Axis& axis) {
  Graph& graph = Graph::needed_by("concat", parts);
  if (axis.numbers.size() != 1 || axis.keeps) graph.fail("concat takes one axis");
  Node node = rearrangement(graph, Op::Concat, parts.front());
  node.operands.clear();
  const auto as_part = [&](array::NodeId id) {
    return graph[id].shape.empty() ? array::Shape{ir::kScalar} : graph[id].shape;
  };
  node.shape = as_part(graph.id(parts.front()));
  const std::size_t along = node.axes.emplace_back(array::checked_axis(graph, axis.numbers[0], node.shape));
  std::map<ir::SizeId, std::int64_t> counts;  // Adding sizes is slow, and there may be a million parts.
  for (const Value part : parts) {
    const array::NodeId id = node.operands.emplace_back(graph.id(part));
    if (graph[id].into != node.into) {
      if (graph[id].is_index() && node.is_index()) graph.fail("indices into different sizes cannot be joined");
      graph.number(graph[id].is_index() ? part : parts.front());
    }
    const array::Shape shape = as_part(id);
    if (shape.size() == node.shape.size()) node.shape[along] = shape[along];
    if (shape != node.shape) {
      graph.fail(fmt::format("{} and {} cannot be joined along axis {}", describe(graph, graph[node.operands[0]].shape),
                             describe(graph, graph[id].shape), along));
    }
    ++counts[shape[along]];
  }
  Size total;
  for (const auto& [size, count] : counts) total = total + count * graph.sizes[size];
  node.shape[along] = graph.sizes.intern(total);
  return graph.add(std::move(node));
}

Value stack(const std::vector<Value>& parts, const Axis& axis) {
  Graph& graph = Graph::needed_by("stack", parts);
  if (axis.numbers.size() != 1 || axis.keeps) graph.fail("stack takes one axis");
  const array::Shape shape = graph[graph.id(parts.front())].shape;
  for (const Value part : parts) {
    if (const array::Shape& other = graph[graph.id(part)].shape; other != shape)
      graph.fail(fmt::format("{} and {} cannot be stacked", describe(graph, shape), describe(graph, other)));
  }
  if (shape.empty()) return concat(parts, axis);
  const int rank = static_cast<int>(shape.size()) + 1;
  const int number = axis.numbers[0];
  if (number < -rank || number >= rank) graph.fail(fmt::format("a stack with {} axes has no axis {}", rank, number));
  std::vector items((number + rank) % rank, Subscript::all());
  items.push_back(Subscript::new_axis());
  std::vector<Value> raised(parts.size());
  std::ranges::transform(parts, raised.begin(), [&](Value part) { return subscript(part, items); });
  return concat(raised, axis);
}

}  // namespace vecfuse

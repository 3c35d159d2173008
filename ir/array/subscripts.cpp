// Elements, slices, gathers and their transpose. What is known now is checked now, and the rest is left for bind.

#include <fmt/format.h>

#include <algorithm>

#include "ir/array/operations.hpp"

namespace vecfuse {
namespace {

using array::describe;
using array::Graph;
using array::Node;
using array::Op;
using array::Selection;
using Kind = Subscript::Kind;

/// An axis of an array, for messages.
std::string describe_axis(const Graph& graph, const array::Shape& shape, std::size_t axis) {
  return shape.size() == 1 ? describe(graph, shape) : fmt::format("axis {} of {}", axis, describe(graph, shape));
}

std::string describe_index(const Graph& graph, const Node& index) {
  return index.op == Op::Input ? fmt::format("index '{}'", graph.inputs[index.input()].name) : "the index";
}

Selection select_range(Graph& graph, const Subscript& item, const array::Shape& shape, std::size_t axis,
                       bool counts_from_end) {
  const Size length = graph.sizes[shape[axis]];
  const auto position = [&](const std::optional<Size>& given, const Size& otherwise) {
    if (!given) return otherwise;
    return counts_from_end && given->is_constant() && given->constant() < 0 ? length + *given : *given;
  };
  const std::int64_t step = item.step;
  if (step == 0 || step < -ir::kLargestSize || step > ir::kLargestSize)
    graph.fail(fmt::format("a slice cannot have the step {}", step));
  const Size begin = position(item.begin, step > 0 ? 0 : length - 1);
  const Size end = item.kind == Kind::Element ? begin + 1 : position(item.end, step > 0 ? length : -1);
  const std::string what = item.kind == Kind::Element
                               ? "element " + begin.to_string()
                               : fmt::format("the slice from {} to {}", begin.to_string(), end.to_string());
  const std::string failure = fmt::format("{} is out of range for {}", what, describe_axis(graph, shape, axis));
  const Size low = step > 0 ? begin : end + 1;
  const Size high = step > 0 ? end : begin + 1;
  for (const Size& room : {low, high - low, length - high}) graph.require(room, failure);
  // Going backwards, -1 is in range, but NumPy would count it from the end.
  if (step < 0 && begin != length - 1) graph.require(begin, failure);
  if (step < 0 && item.end) graph.require(end, failure);
  constexpr std::size_t kLongestUsual = 56;  // A position is spelt out wherever it is used, even if its size is known.
  if (what.size() > kLongestUsual) graph.limiter.add_text(what.size());
  if (item.kind == Kind::Element) return {Kind::Element, shape[axis], graph.sizes.intern(begin)};
  const ir::SizeId count = graph.sizes.intern(quotient(high - low + std::abs(step) - 1, std::abs(step)));
  return {Kind::Range, shape[axis], graph.sizes.intern(begin), graph.sizes.intern(end), count, step};
}

/// The first node whose elements this one only passes on.
array::NodeId moved_from(const Graph& graph, array::NodeId id) {
  while (graph[id].only_moves() || graph[id].op == Op::Argument) id = graph[id].operands[0];
  return id;
}

void check_index(const Graph& graph, array::NodeId id, const array::Shape& shape, std::size_t axis) {
  const Node& index = graph[id];
  if (index.varies) {
    graph.fail(fmt::format("an index must not depend on parameters{}, since it is checked when data is bound",
                           index.body != 0 ? " or on a state" : ""));
  }
  // Such numbers often count from 1, which must not pass unnoticed.
  if (const Node& input = graph[moved_from(graph, id)];
      !index.is_index() && input.op == Op::Input && !input.shape.empty()) {
    graph.fail(fmt::format("'{}' is not a size or an index; to gather by data, declare it with 'index'",
                           graph.inputs[input.input()].name));
  }
  if (index.is_condition)
    graph.fail("a condition cannot pick elements, since no size depends on values; use select(condition, v, 0)");
  if (!index.is_index() || index.into == shape[axis]) return;
  const std::string size = graph.sizes[shape[axis]].to_string();
  graph.fail(fmt::format("the sizes do not match: {} points into vectors of size {}, but {} has size {}",
                         describe_index(graph, index), graph.sizes[index.into].to_string(),
                         shape.size() == 1 ? "the vector" : describe_axis(graph, shape, axis), size));
}

/// One item for each axis and each new one.
std::vector<Subscript> without_ellipsis(const Graph& graph, std::vector<Subscript> items, const array::Shape& shape) {
  const auto ellipses = std::ranges::count(items, Kind::Ellipsis, &Subscript::kind);
  if (ellipses > 1) graph.fail("a subscript takes only one '...'");
  const auto used = std::ssize(items) - ellipses - std::ranges::count(items, Kind::NewAxis, &Subscript::kind);
  if (used > std::ssize(shape))
    graph.fail(fmt::format("{} cannot take {} subscript{}", describe(graph, shape), used, used == 1 ? "" : "s"));
  auto rest = std::ranges::find(items, Kind::Ellipsis, &Subscript::kind);
  if (rest != items.end()) rest = items.erase(rest);
  items.insert(rest, shape.size() - used, Subscript::all());
  return items;
}

Value add_subscript(Value v, const std::vector<Subscript>& given, bool counts_from_end) {
  std::vector<Value> parts{v};
  for (const Subscript& item : given) parts.push_back(item.index);
  Graph& graph = Graph::needed_by("a subscript", parts);
  Node node{Op::Subscript, {}, {graph.id(v)}};
  const array::Shape shape = graph[node.operands[0]].shape;
  node.into = graph[node.operands[0]].into;

  std::vector<Selection> selections;
  array::Shape of_indices;
  std::size_t axis = 0;
  for (const Subscript& item : without_ellipsis(graph, given, shape)) {
    if (item.kind == Kind::NewAxis) {
      selections.push_back({Kind::NewAxis});
      node.shape.push_back(graph.sizes.intern(1));
    } else if (item.kind == Kind::Index) {
      const array::NodeId index = node.operands.emplace_back(graph.id(item.index));
      check_index(graph, index, shape, axis);
      if (const Size at = as_size(item.index).value_or(0); at != 0 && ir::never_negative(Size(0) - at))
        graph.fail(
            fmt::format("the computed position {} is negative; only a literal counts from the end", at.to_string()));
      const std::optional<array::Shape> common = array::common_shape(graph, of_indices, graph[index].shape);
      if (!common) {
        graph.fail(fmt::format("the shapes {} and {} of the indices do not match", graph.to_string(of_indices),
                               graph.to_string(graph[index].shape)));
      }
      of_indices = *common;
      selections.push_back({Kind::Index, shape[axis++]});
    } else {
      selections.push_back(select_range(graph, item, shape, axis++, counts_from_end));
      if (item.kind == Kind::Range) node.shape.push_back(selections.back().count);
    }
  }
  // As in NumPy, the axes of the indices take their place if they and any elements stand together, and else go first.
  const auto picks = [](const auto& item) { return item.kind == Kind::Index || item.kind == Kind::Element; };
  const bool are_together =
      std::none_of(std::find_if_not(std::ranges::find_if(given, picks), given.end(), picks), given.end(), picks);
  const auto at = are_together ? std::ranges::find_if(selections, picks) - selections.begin() : 0;
  if (node.operands.size() > 1) {
    node.shape.insert(node.shape.begin() + at, of_indices.begin(), of_indices.end());
    node.axes = {static_cast<std::size_t>(at)};
  }
  node.selections = std::move(selections);
  return graph.add(std::move(node));
}

}  // namespace

Value subscript(Value v, const std::vector<Subscript>& items) { return add_subscript(v, items, true); }

Value gather(Value v, Index index) { return subscript(v, {Subscript::by(index)}); }
Value element(Value v, const Size& position) { return add_subscript(v, {Subscript::at(position)}, false); }
Value slice(Value v, const Size& begin, const Size& end) {
  return add_subscript(v, {Subscript::range(begin, end)}, false);
}

Value scatter_add(Value v, Index index) {
  Graph& graph = Graph::needed_by("scatter_add", std::array{v, index});
  Node node{Op::ScatterAdd, {}, {graph.number(v), graph.id(index)}};
  const Node& by = graph[node.operands[1]];
  if (!by.is_index()) graph.fail("the second argument of scatter_add must be declared with 'index'");
  const array::Shape& given = graph[node.operands[0]].shape;
  const auto [unmatched, rest] = std::ranges::mismatch(by.shape, given);
  if (!given.empty() && unmatched != by.shape.end()) {
    const auto has = [&](const array::Shape& shape) {
      return shape.size() == 1 ? "size " + graph.sizes[shape[0]].to_string() : "shape " + graph.to_string(shape);
    };
    graph.fail(fmt::format("the sizes do not match: {} has {}, but the {} has {}", describe_index(graph, by),
                           has(by.shape), given.size() == 1 ? "vector" : "array", has(given)));
  }
  node.shape = {by.into};
  node.shape.insert(node.shape.end(), rest, given.end());
  return graph.add(std::move(node));
}

}  // namespace vecfuse

// Functions and products.

#include "ir/array/operations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace vecfuse {
namespace array {
namespace {

/// The shape that two operands have together.
Shape broadcast(const Graph& graph, const Shape& a, const Shape& b) {
  if (const std::optional<Shape> common = common_shape(graph, a, b)) return *common;
  if (a.size() == 1 && b.size() == 1) {
    graph.fail(fmt::format("the sizes do not match: one vector has size {} and the other {}",
                           graph.sizes[a[0]].to_string(), graph.sizes[b[0]].to_string()));
  }
  const bool fits_first = std::min(a.size(), b.size()) == 1 && a[0] == b[0];
  graph.fail(fmt::format("the shapes {} and {} do not match{}", graph.to_string(a), graph.to_string(b),
                         fits_first ? "; shapes line up from their last axes, so give the vector new ones, as in "
                                      "v[:, None]"
                                    : ""));
}

Shape first_axes(const Shape& shape, std::size_t dropped) {
  return {shape.begin(), shape.end() - std::ptrdiff_t(dropped)};
}

Value add_batch(Graph& graph, const Function& function, std::span<const Value> arguments, const Shape& core) {
  Node node{.op = Op::Batch, .attribute = &function};
  std::map<char, ir::SizeId> letters;
  std::string_view cores = function.cores;
  std::string shapes;
  for (const Value argument : arguments)
    shapes += (shapes.empty() ? "" : " and ") + graph.to_string(graph[graph.id(argument)].shape);
  const auto refuse = [&](std::string_view why) {
    graph.fail(fmt::format("{}({}) does not take the shapes {}: {}", function.name, function.parameters, shapes, why));
  };
  for (const Value argument : arguments) {
    const bool is_category = node.operands.empty() && function.more_categories;
    const Shape shape =
        graph[node.operands.emplace_back(is_category ? graph.id(argument) : graph.number(argument))].shape;
    const std::string_view own = cores.substr(0, cores.find(','));
    cores.remove_prefix(std::min(own.size() + 1, cores.size()));
    if (shape.size() < own.size())
      refuse(fmt::format("argument {} must be {}", node.operands.size(), own.size() == 1 ? "a vector" : "a matrix"));
    for (std::size_t k = 0; k < own.size(); ++k) {
      const ir::SizeId size = shape[shape.size() - own.size() + k];
      if (letters.try_emplace(own[k], size).first->second != size) refuse("the last axes must have one size");
    }
    const std::optional<Shape> batch = common_shape(graph, node.shape, first_axes(shape, own.size()));
    if (!batch) refuse("the axes before the last do not match");
    node.shape = batch.value_or(Shape());
  }
  if (const Node& category = graph[node.operands[0]]; category.is_index()) {
    const Size count = graph.sizes[letters.begin()->second] + function.more_categories.value_or(0);
    if (graph.sizes[category.into] != count) {
      refuse(fmt::format("there are {} categories, but the index points into {}", count.to_string(),
                         graph.sizes[category.into].to_string()));
    }
  }
  node.shape.insert(node.shape.end(), core.begin(), core.end());
  node.axes = consecutive_axes(core.size(), node.shape.size() - core.size());
  return graph.add(std::move(node));
}

/// A matrix of the data, with the scalars that it is multiplied and divided by.
struct ScaledData {
  NodeId matrix;
  std::optional<Value> factor{};
  std::optional<Value> divisor{};
};

std::optional<ScaledData> as_scaled_data(Graph& graph, NodeId id) {
  if (graph[id].shape.size() != 2) return std::nullopt;
  std::vector<NodeId> scalings;
  while (graph[id].op == Op::Map) {
    const Node& node = graph[id];
    const std::string_view name = node.function().name;
    const auto is_scalar = [&](NodeId operand) { return graph[operand].shape.empty(); };
    const bool scales = node.operands.size() == 1 ? name == "-"
                                                  : (name == "*" && is_scalar(node.operands[0])) ||
                                                        ((name == "*" || name == "/") && is_scalar(node.operands[1]));
    if (!scales) return std::nullopt;
    scalings.push_back(id);
    id = *std::ranges::find_if_not(node.operands, is_scalar);
  }
  if (graph[graph.unnamed(id)].op != Op::Input || graph[id].varies) return std::nullopt;
  ScaledData scaled{id};
  for (const NodeId scaling : std::vector(scalings.rbegin(), scalings.rend())) {
    const std::vector<NodeId> operands = graph[scaling].operands;
    const Value by = operands.size() == 1 ? -1 : graph.value(operands[graph[operands[0]].shape.empty() ? 0 : 1]);
    std::optional<Value>& held = graph[scaling].function().name == "/" ? scaled.divisor : scaled.factor;
    held = held ? *held * by : by;
  }
  return scaled;
}

Shape product_shape(const Graph& graph, const Shape& a, const Shape& b) {
  const auto refuse = [&](const std::string& why) {
    graph.fail(fmt::format("'@' cannot multiply {} by {}: {}", describe(graph, a), describe(graph, b), why));
  };
  if (a.empty() || b.empty()) refuse("to scale, use '*'");
  const ir::SizeId rows = b[b.size() - std::min<std::size_t>(b.size(), 2)];
  if (a.back() != rows)
    refuse(fmt::format("the sizes {} and {} do not match", graph.sizes[a.back()].to_string(),
                       graph.sizes[rows].to_string()));
  const auto batch = [](const Shape& shape) { return first_axes(shape, std::min<std::size_t>(shape.size(), 2)); };
  const std::optional<Shape> common = common_shape(graph, batch(a), batch(b));
  if (!common) refuse("the axes before the last two do not match");
  Shape shape = common.value_or(Shape());
  if (a.size() > 1) shape.push_back(a[a.size() - 2]);
  if (b.size() > 1) shape.push_back(b.back());
  return shape;
}

std::optional<Size> size_at(const Graph& graph, NodeId id, int& budget) {
  const Node& node = graph[graph.unnamed(id)];
  if (--budget < 0 || !node.shape.empty() || node.varies || node.is_index()) return std::nullopt;
  if (node.op == Op::Count) return graph.sizes[node.counted()];
  if (node.op == Op::Input) return Size(graph.inputs[node.input()].name);
  if (node.op == Op::Constant) {
    const double number = node.constant();
    const bool is_whole = std::abs(number) < static_cast<double>(ir::kLargestSize) && number == std::floor(number);
    return is_whole ? std::optional(Size(static_cast<std::int64_t>(number))) : std::nullopt;
  }
  if (node.op != Op::Map) return std::nullopt;
  const std::string_view name = node.function().name;
  const Node& inner = graph[graph.unnamed(node.operands[0])];
  const bool divides = name == "floor" && inner.op == Op::Map && inner.function().name == "/";
  if (!divides && name != "+" && name != "-" && name != "*") return std::nullopt;
  const std::vector<NodeId>& operands = (divides ? inner : node).operands;
  const std::optional<Size> a = operands.size() == 1 ? 0 : size_at(graph, operands[0], budget);
  const std::optional<Size> b = size_at(graph, operands.back(), budget);
  if (!a || !b) return std::nullopt;
  if (divides) return b->is_constant() && b->constant() > 0 ? std::optional(quotient(*a, b->constant())) : std::nullopt;
  if (name == "*") return *a * *b;
  return name == "+" ? *a + *b : *a - *b;
}

}  // namespace

std::optional<Shape> common_shape(const Graph& graph, const Shape& a, const Shape& b) {
  Shape common = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (std::size_t k = 0; k < shorter.size(); ++k) {
    ir::SizeId& size = common[common.size() - shorter.size() + k];
    if (size == shorter[k] || graph.sizes[shorter[k]] == 1) continue;
    if (graph.sizes[size] != 1) return std::nullopt;
    size = shorter[k];
  }
  return common;
}

std::size_t checked_axis(const Graph& graph, int number, const Shape& shape) {
  const int rank = static_cast<int>(shape.size());
  if (number < -rank || number >= rank) graph.fail(fmt::format("{} has no axis {}", describe(graph, shape), number));
  return static_cast<std::size_t>(number < 0 ? number + rank : number);
}

std::string describe(const Graph& graph, const Shape& shape) {
  if (shape.empty()) return "a scalar";
  return shape.size() == 1 ? "a vector of size " + graph.sizes[shape[0]].to_string()
                           : "an array of shape " + graph.to_string(shape);
}

Value count(Graph& graph, const Size& size) {
  return graph.add({.op = Op::Count, .attribute = graph.sizes.intern(size)});
}

Value iota(Graph& graph, const Size& size) {
  graph.require(size, fmt::format("the size {} is negative", size.to_string()));
  return graph.add({Op::Iota, graph.intern({size})});
}

Value call(const Function& function, std::span<const Value> arguments, const Shape& core) {
  if (function.op == Op::Batch) return add_batch(Graph::needed_by(function.name, arguments), function, arguments, core);
  Graph* graph = Graph::of(arguments);
  if (graph == nullptr) {
    if (function.expand == nullptr) Graph::needed_by(function.name, arguments);
    std::vector<ir::Value> numbers;
    for (const Value argument : arguments) numbers.emplace_back(Graph::literal(argument));
    return ir::constant_of(function.expand(numbers)).value();
  }
  Node node{.op = function.op, .attribute = &function};
  node.operands.reserve(arguments.size());
  for (Value argument : arguments) {
    if (function.op == Op::Along && argument.shape().size() > 1) argument = reshape(argument, {-1});
    const Shape& shape = (*graph)[node.operands.emplace_back(graph->number(argument))].shape;
    if (!shape.empty() && shape != node.shape) node.shape = broadcast(*graph, node.shape, shape);
  }
  if (function.op != Op::Map) node.axes = consecutive_axes(node.shape.size());
  if (function.op == Op::Reduce) node.shape.clear();
  return graph->add(std::move(node));
}

Value call(const Function& function, Value v, const Axis& axis) {
  Graph& graph = Graph::needed_by(function.name, {&v, 1});
  Node node{function.op, {}, {graph.number(v)}, &function};
  const Shape shape = graph[node.operands[0]].shape;
  for (const int number : axis.numbers) node.axes.push_back(checked_axis(graph, number, shape));
  std::ranges::sort(node.axes);
  if (std::ranges::adjacent_find(node.axes) != node.axes.end()) graph.fail("an axis is named twice");
  if (node.axes.empty()) graph.fail("the list of axes is empty");
  if (function.op == Op::Along && (node.axes.size() > 1 || axis.keeps))
    graph.fail(fmt::format("{} takes one axis, and always keeps it", function.name));
  for (std::size_t k = 0; k < shape.size(); ++k) {
    if (function.op == Op::Along || !std::ranges::binary_search(node.axes, k)) {
      node.shape.push_back(shape[k]);
    } else if (axis.keeps) {
      node.shape.push_back(graph.sizes.intern(1));
    }
  }
  return graph.add(std::move(node));
}

}  // namespace array

using array::Graph;

Value matmul(Value a, Value b) {
  Graph& graph = Graph::needed_by("'@'", std::array{a, b});
  array::Node node{array::Op::Matmul, {}, {graph.number(a), graph.number(b)}};
  node.shape = array::product_shape(graph, graph[node.operands[0]].shape, graph[node.operands[1]].shape);
  // In `s * X @ b`, the product is scaled and not the matrix, which would be far more work.
  for (array::NodeId& operand : node.operands) {
    const auto scaled = array::as_scaled_data(graph, operand);
    if (!scaled || (!scaled->factor && !scaled->divisor)) continue;
    operand = scaled->matrix;
    Value product = graph.add(std::move(node));
    if (scaled->factor) product = *scaled->factor * product;
    return scaled->divisor ? product / *scaled->divisor : product;
  }
  return graph.add(std::move(node));
}

Value dot(Value a, Value b) {
  const std::size_t rank = std::max(a.shape().size(), b.shape().size());
  if (rank > 2)
    Graph::of(std::array{a, b})->fail("dot takes vectors and matrices; for more axes, use '@' or sum(a * b)");
  return rank == 2 ? matmul(a, b) : sum(a * b);
}

std::optional<Size> as_size(Value v) {
  Graph literals;
  Graph* graph = Graph::of({&v, 1});
  if (graph == nullptr) graph = &literals;
  int budget = 200;  // Operands are shared, so a search without a bound could take exponential time.
  return array::size_at(*graph, graph->id(v), budget);
}

}  // namespace vecfuse

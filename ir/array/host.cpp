#include "ir/array/host.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "ir/array/operations.hpp"
#include "ir/vector/host_function.hpp"

namespace vecfuse::array {
namespace {

Shape result_shape(Graph& graph, const ir::RegisteredFunction& function, const std::vector<Shape>& shapes) {
  const auto refuse = [&](std::string_view why) {
    std::vector<std::string> texts;
    texts.reserve(shapes.size());
    for (const Shape& shape : shapes) texts.push_back(graph.to_string(shape));
    graph.fail(fmt::format("host function '{}' does not take the shape{} {}: {}", function.name,
                           shapes.size() == 1 ? "" : "s", fmt::join(texts, " and "), why));
  };
  if (!function.rules.shape) {
    std::optional<Shape> common = Shape();
    for (const Shape& shape : shapes)
      if (common) common = common_shape(graph, *common, shape);
    if (!common) refuse("it has no shape rule, so they must broadcast");
    return common.value_or(Shape());
  }
  std::vector<vecfuse::Shape> lengths;
  lengths.reserve(shapes.size());
  for (const Shape& shape : shapes) lengths.push_back(graph.lengths(shape));
  vecfuse::Shape result;
  try {
    result = function.rules.shape(lengths);
  } catch (const std::exception& error) {
    refuse(error.what());
  }
  for (const Size& size : result)
    graph.require(size, fmt::format("the size {} of the result of '{}' is negative", size.to_string(), function.name));
  return graph.intern(result);
}

}  // namespace

Value call_host(const std::shared_ptr<const ir::RegisteredFunction>& function, std::span<const Value> arguments) {
  const std::size_t arity = function->rules.arity;
  if (arguments.size() != arity) {
    const std::string message = fmt::format("host function '{}' takes {} argument{}, found {}", function->name, arity,
                                            arity == 1 ? "" : "s", arguments.size());
    if (const Graph* graph = Graph::of(arguments)) graph->fail(message);
    fail(message);
  }
  Graph& graph = Graph::needed_by(function->name, arguments);
  Node node{.op = Op::Host, .attribute = function};
  std::vector<Shape> shapes;
  for (const Value argument : arguments)
    shapes.push_back(graph[node.operands.emplace_back(graph.number(argument))].shape);
  node.shape = result_shape(graph, *function, shapes);
  return graph.add(std::move(node));
}

std::vector<std::string> host_functions_in(const Graph& graph) {
  std::set<std::string> names;
  for (NodeId id = 0; id < graph.node_count(); ++id)
    if (graph[id].op == Op::Host) names.insert(graph[id].host_function()->name);
  return {names.begin(), names.end()};
}

}  // namespace vecfuse::array

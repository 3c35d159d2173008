// From a parameter towards the objective, for as long as the adjoints are not finite.

#include <algorithm>
#include <cmath>

#include "diagnosis/trace.hpp"

namespace vecfuse::api {
namespace {

/// A Map's partial derivatives by `operand` at these positions, from a program of that operation alone.
std::vector<double> partials_of(const DependenceGraph& graph, const Trace& trace, const array::Node& operation,
                                Element operand, const std::vector<std::size_t>& positions) {
  Builder builder;
  const Size length = std::ssize(positions);
  std::vector<Value> arguments(operation.operands.size(), builder.param("x", length));
  Data data;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    if (graph.belongs_to(operand, operation.operands[k])) continue;
    std::vector<double> values(positions.size());
    std::ranges::transform(positions, values.begin(),
                           [&](std::size_t at) { return trace.value(graph.sources(operation, at)[k]); });
    arguments[k] = builder.data(std::to_string(k), length);
    data[std::to_string(k)] = std::move(values);
  }
  builder.output("result", operation.function().build(arguments));

  std::vector<double> results(positions.size());
  std::vector<double> slopes(positions.size());
  Workspace(Compiled(builder.build(), trace.options()).bind(data))
      .jvp(0, std::vector(positions.size(), trace.value(operand)), std::vector(positions.size(), 1.0), results, slopes);
  return slopes;
}

}  // namespace

std::optional<NonFinitePartial> find_non_finite_partial(const DependenceGraph& graph, Trace& trace,
                                                        std::size_t flat_position) {
  std::vector<NodeId> nodes = graph.operations_behind(0);
  std::erase_if(nodes, [&](NodeId id) { return !graph.lowered().program[graph.lowered().values[id]].varies; });
  if (nodes.size() > array::kMostInputsAndOutputs) return std::nullopt;  // Each adjoint takes an input.
  const auto adjoints = adjoints_of(graph.evaluation(), trace.options(), graph.evaluation().program, nodes);

  Element last = graph.parameter_element(flat_position);
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    const std::vector<std::size_t> positions = graph.readers(graph[nodes[k]], last);
    const auto onward =
        std::ranges::find_if(positions, [&](std::size_t at) { return !std::isfinite(adjoints[k][at]); });
    if (onward != positions.end()) last = {nodes[k], *onward};
  }

  // An adjoint of 0 hides an infinite slope if a select made it, so such an operation is the second choice.
  std::optional<NonFinitePartial> behind_zero;
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    const array::Node& operation = graph[nodes[k]];
    const std::vector<std::size_t> positions = graph.readers(operation, last);
    if (positions.empty() || operation.op != array::Op::Map) continue;
    trace.visit(nodes[k]);
    const std::vector<double> slopes = partials_of(graph, trace, operation, last, positions);
    for (std::size_t j = 0; j < positions.size(); ++j) {
      const NonFinitePartial found{nodes[k], positions[j], slopes[j], adjoints[k][positions[j]]};
      if (std::isfinite(found.slope * found.adjoint)) continue;
      if (found.adjoint != 0) return found;
      if (!behind_zero) behind_zero = found;
    }
  }
  return behind_zero;
}

}  // namespace vecfuse::api

// From a parameter towards the objective, for as long as the adjoints are not finite.

#include <algorithm>
#include <cmath>
#include <utility>

#include "diagnosis/failure_causes.hpp"
#include "diagnosis/isolated_operation.hpp"
#include "diagnosis/trace.hpp"
#include "ir/array/matrix_uses.hpp"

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

/// Where a Batch, an ode or a host function passes on to `operand` an adjoint that is not finite.
std::optional<NonFinitePartial> find_failed_vjp(const DependenceGraph& graph, const Trace& trace, NodeId id,
                                                Element operand, const std::vector<std::size_t>& positions,
                                                std::span<const double> adjoints) {
  IsolatedOperation alone(graph, id);
  // The positions come in whole results.
  for (std::size_t k = 0; k < positions.size(); k += alone.result_count()) {
    alone.load(trace, positions[k]);
    std::vector<double> passed(alone.parameters().size());
    const std::string failure = alone.pull_back(adjoints.subspan(positions[k], alone.result_count()), passed);
    for (std::size_t j = 0; j < passed.size(); ++j) {
      if (alone.parameters()[j] != operand || std::isfinite(passed[j])) continue;
      const bool lines_up = graph[id].op == array::Op::Host && graph[operand.node].shape == graph[id].shape;
      const std::size_t position = positions[k] + (lines_up ? operand.position % alone.result_count() : 0);
      return NonFinitePartial{id, position, passed[j], adjoints[position],
                              graph[id].op == array::Op::Ode ? in_larger_system(failure) : failure};
    }
  }
  return std::nullopt;
}

/// The element nearest the objective that `start` leads to through adjoints that are not finite.
Element follow_adjoints(const DependenceGraph& graph, const std::vector<NodeId>& nodes,
                        const std::vector<std::vector<double>>& adjoints, Element start) {
  Element last = start;
  for (bool is_in_scan = true; std::exchange(is_in_scan, false);) {
    for (std::size_t k = 0; k < nodes.size(); ++k) {
      const array::Node& operation = graph[nodes[k]];
      const auto is_bad = [&](std::size_t at) { return !std::isfinite(adjoints[k][at]); };
      std::vector<std::size_t> positions = graph.readers(operation, last);
      // Reverse mode meets the last step first, and a state hands the fault to all those before.
      if (operation.body != 0) std::ranges::reverse(positions);
      const auto onward = std::ranges::find_if(positions, is_bad);
      if (onward == positions.end()) continue;
      last = {nodes[k], *onward};
      is_in_scan = operation.body != 0;
      if (!graph.is_state(operation)) continue;
      const std::size_t size = graph.length(operation.size);
      const std::size_t steps = graph.length(graph[graph.nesting().scans_around(operation.body).back()].shape[0]);
      while ((last.position / size + 1) % steps != 0 && is_bad(last.position + size)) last.position += size;
    }
  }
  return last;
}

}  // namespace

std::optional<NonFinitePartial> find_non_finite_partial(const DependenceGraph& graph, Trace& trace,
                                                        std::size_t flat_position) {
  std::vector<NodeId> nodes = graph.operations_behind(0);
  std::erase_if(nodes, [&](NodeId id) {
    return !graph[id].varies || !graph.lowered().program[graph.lowered().values[id]].varies;
  });
  if (nodes.size() > array::kMostInputsAndOutputs) return std::nullopt;  // Each adjoint takes an input.
  const auto adjoints = adjoints_of(graph.evaluation(), trace.options(), graph.evaluation().program, nodes);

  const Element last = follow_adjoints(graph, nodes, adjoints, graph.parameter_element(flat_position));

  // An adjoint of 0 hides an infinite slope if a select made it, so such an operation is the second choice.
  std::optional<NonFinitePartial> behind_zero;
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    const array::Node& operation = graph[nodes[k]];
    const std::vector<std::size_t> positions = graph.readers(operation, last);
    const bool is_whole = is_opaque(operation) || array::takes_square_matrix(operation);
    if (positions.empty() || (operation.op != array::Op::Map && !is_whole)) continue;
    trace.visit(nodes[k]);
    if (is_whole) {
      if (auto found = find_failed_vjp(graph, trace, nodes[k], last, positions, adjoints[k])) return found;
      continue;
    }
    const std::vector<double> slopes = partials_of(graph, trace, operation, last, positions);
    for (std::size_t j = 0; j < positions.size(); ++j) {
      NonFinitePartial found{nodes[k], positions[j], slopes[j], adjoints[k][positions[j]]};
      if (std::isfinite(found.slope * found.adjoint)) continue;
      if (found.adjoint != 0) return found;
      if (!behind_zero) behind_zero = found;
    }
  }
  return behind_zero;
}

}  // namespace vecfuse::api

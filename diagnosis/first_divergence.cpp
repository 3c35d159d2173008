#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "diagnosis/element_record.hpp"
#include "diagnosis/ode_tolerances.hpp"
#include "diagnosis/trace.hpp"

namespace vecfuse::api {
namespace {

/// These are ordered as the elements are computed: each scan around the node with its step, and then the node.
using Moment = std::vector<std::size_t>;

Moment moment_of(const DependenceGraph& graph, Element element) {
  const std::vector<NodeId>& scans = graph.nesting().scans_around(graph[element.node].body);
  const std::vector<std::size_t> steps = graph.steps(graph[element.node], element.position);
  Moment moment;
  for (std::size_t k = 0; k < scans.size(); ++k) moment.insert(moment.end(), {scans[k], steps[k]});
  moment.push_back(element.node);
  return moment;
}

}  // namespace

std::string find_first_divergence(const Evaluation& evaluation, const Options& options, std::size_t output,
                                  std::optional<std::size_t> along) {
  // Two solvers that take different steps differ by the errors of many steps.
  const double tolerance =
      std::max(options.precision == Precision::F64 ? 1e-9 : 1e-3, 100 * loosest_tolerance(evaluation.program));
  const auto differ = [&](double a, double b) {
    if (!std::isfinite(a) || !std::isfinite(b)) return a != b && !(std::isnan(a) && std::isnan(b));
    return std::abs(a - b) > tolerance * std::max(std::abs(a), std::abs(b));
  };
  const std::string_view name = to_string(*options.strategy);
  const DependenceGraph graph(evaluation);
  const auto direction = along ? std::optional(Direction::of_parameter(evaluation, *along)) : std::nullopt;
  Trace reference(graph, {Strategy::Arena}, direction);
  Trace other(graph, options, direction);
  std::optional<Moment> earliest;
  std::string text;
  for (const NodeId node : graph.operations_behind(output)) {
    if (earliest && node > earliest->front()) break;
    if (crosses_steps(graph[node])) continue;
    reference.visit(node);
    other.visit(node);
    for (std::size_t at = 0, length = graph.element_count(graph[node]); at < length; ++at) {
      const bool in_value = differ(reference.value({node, at}), other.value({node, at}));
      if (!in_value && !differ(reference.derivative({node, at}), other.derivative({node, at}))) continue;
      if (earliest && moment_of(graph, {node, at}) > *earliest) break;
      earliest = moment_of(graph, {node, at});
      const ElementRecord expected(graph, reference, node, at);
      const std::string predicate =
          fmt::format("{} {} on arena, but {} on {}", in_value ? "is" : "has the derivative",
                      describe_number(in_value ? expected.value : expected.derivative),
                      describe_number(in_value ? other.value({node, at}) : other.derivative({node, at})), name);
      text = fmt::format("arena and {} first part here:\n{}", name, describe(graph, expected, predicate));
      break;
    }
  }
  if (earliest) return text;
  return fmt::format("arena and {} agree on each operation by itself, so they part in fused or reverse-mode code.\n",
                     name);
}

}  // namespace vecfuse::api

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "diagnosis/element_record.hpp"
#include "diagnosis/trace.hpp"

namespace vecfuse::api {

std::string find_first_divergence(const Evaluation& evaluation, const Options& options, std::size_t output,
                                  std::optional<std::size_t> along) {
  const double tolerance = options.precision == Precision::F64 ? 1e-9 : 1e-3;
  const auto differ = [&](double a, double b) {
    if (!std::isfinite(a) || !std::isfinite(b)) return a != b && !(std::isnan(a) && std::isnan(b));
    return std::abs(a - b) > tolerance * std::max(std::abs(a), std::abs(b));
  };
  const std::string_view name = to_string(*options.strategy);
  const DependenceGraph graph(evaluation);
  const auto direction = along ? std::optional(Direction::of_parameter(evaluation, *along)) : std::nullopt;
  Trace reference(graph, {Strategy::Arena}, direction);
  Trace other(graph, options, direction);
  for (const NodeId node : graph.operations_behind(output)) {
    reference.visit(node);
    other.visit(node);
    for (std::size_t at = 0, length = graph.length(graph[node].size); at < length; ++at) {
      const bool in_value = differ(reference.value({node, at}), other.value({node, at}));
      if (!in_value && !differ(reference.derivative({node, at}), other.derivative({node, at}))) continue;
      const ElementRecord expected(graph, reference, node, at);
      const std::string predicate =
          fmt::format("{} {} on arena, but {} on {}", in_value ? "is" : "has the derivative",
                      describe_number(in_value ? expected.value : expected.derivative),
                      describe_number(in_value ? other.value({node, at}) : other.derivative({node, at})), name);
      return fmt::format("arena and {} first part here:\n{}", name, describe(graph, expected, predicate));
    }
  }
  return fmt::format("arena and {} agree on each operation by itself, so they part in fused or reverse-mode code.\n",
                     name);
}

}  // namespace vecfuse::api

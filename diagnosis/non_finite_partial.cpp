// From a parameter towards the objective, for as long as the adjoints are not finite.

#include "diagnosis/non_finite_partial.hpp"

#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "diagnosis/adjoints.hpp"
#include "vecfuse/error.hpp"
#include "vecfuse/parse.hpp"

namespace vecfuse::api {
namespace {

using Adjoints = std::vector<std::vector<double>>;

/// Of each of these calls. Program::to_text has a name for every call, in order, after those of the inputs.
Adjoints adjoints_of_calls(const DependenceGraph& graph, const Options& options,
                           const std::vector<std::size_t>& calls) {
  std::set<std::string_view> inputs;
  for (const ir::Input& input : graph.program().inputs) inputs.insert(input.name);
  std::size_t next = 0;
  return adjoints_of(graph.evaluation(), options, graph.evaluation().program.to_text(), [&](std::string_view name) {
    return !inputs.contains(name) && std::ranges::binary_search(calls, next++);
  });
}

/// An elementwise call's partial derivatives by `operand` at these positions, from a program of that call alone.
std::vector<double> slopes_of(const DependenceGraph& graph, const Trace& trace, const Call& call, Element operand,
                              const std::vector<std::size_t>& positions) {
  std::string text = "param x[N]\n";
  Data data{{"N", static_cast<double>(positions.size())}};
  fmt::dynamic_format_arg_store<fmt::format_context> names;
  for (const Use argument : call.arguments) {
    const std::string name = graph.belongs_to(operand, argument) ? "x" : fmt::format("fixed{}", data.size());
    names.push_back(name);
    if (name == "x") continue;
    text += fmt::format("data {}[N]\n", name);
    std::vector<double> values(positions.size());
    std::ranges::transform(positions, values.begin(),
                           [&](std::size_t at) { return trace.value(graph.element(argument, at)); });
    data[name] = std::move(values);
  }
  text += "output result = " + fmt::vformat(call.form, names);

  std::vector<double> results(positions.size());
  std::vector<double> slopes(positions.size());
  Workspace(Compiled(parse(text), trace.options()).bind(data))
      .jvp(0, std::vector(positions.size(), trace.value(operand)), std::vector(positions.size(), 1.0), results, slopes);
  return slopes;
}

}  // namespace

std::optional<NonFinitePartial> find_non_finite_partial(const DependenceGraph& graph, Trace& trace,
                                                        std::size_t flat_position) try {
  std::vector<std::size_t> calls = graph.calls_behind(0);
  std::erase_if(calls, [&](std::size_t k) { return !graph.program()[graph.calls()[k].result].varies; });
  const Adjoints adjoints = adjoints_of_calls(graph, trace.options(), calls);

  Element last = graph.parameter_element(flat_position);
  for (std::size_t k = 0; k < calls.size(); ++k) {
    const Call& call = graph.calls()[calls[k]];
    const std::vector<std::size_t> positions = graph.readers(call, last);
    const auto onward =
        std::ranges::find_if(positions, [&](std::size_t at) { return !std::isfinite(adjoints[k][at]); });
    if (onward != positions.end()) last = {call.result, *onward, calls[k]};
  }

  // An adjoint of 0 hides an infinite slope if a select made it, so such a call is the second choice.
  std::optional<NonFinitePartial> behind_zero;
  for (std::size_t k = 0; k < calls.size(); ++k) {
    const Call& call = graph.calls()[calls[k]];
    const std::vector<std::size_t> positions = graph.readers(call, last);
    if (positions.empty() || !is_elementwise(call)) continue;
    trace.visit(calls[k]);
    const std::vector<double> slopes = slopes_of(graph, trace, call, last, positions);
    for (std::size_t j = 0; j < positions.size(); ++j) {
      const NonFinitePartial found{calls[k], positions[j], slopes[j], adjoints[k][positions[j]]};
      if (std::isfinite(found.slope * found.adjoint)) continue;
      if (found.adjoint != 0) return found;
      if (!behind_zero) behind_zero = found;
    }
  }
  return behind_zero;
} catch (const Error& error) {
  if (error.kind() != Error::Kind::Program) throw;
  return std::nullopt;  // It has names that text cannot have, or more calls than a program can have inputs.
}

}  // namespace vecfuse::api

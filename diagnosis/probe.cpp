#include <algorithm>

#include "diagnosis/trace.hpp"
#include "io/text/errors.hpp"
#include "ir/lower/program.hpp"
#include "lang/hints.hpp"
#include "vecfuse/files.hpp"
#include "vecfuse/parse.hpp"

namespace vecfuse {
namespace {

using Access = ir::ProgramAccess;

array::NodeId node_named(const array::Graph& graph, const std::string& name) {
  std::vector<std::string_view> known;
  for (const array::Named& each : graph.names()) {
    if (each.name == name) return each.node;
    known.emplace_back(each.name);
  }
  throw usage_error("{}: there is no value '{}' to probe{}", graph.source, name, lang::did_you_mean(name, known));
}

/// Each probe is a further output.
void read_values(const Evaluation& evaluation, array::Graph graph, std::vector<Probe>& probes) {
  std::size_t output = graph.outputs().size();
  for (const Probe& probe : probes) graph.output("probe " + probe.name, graph.value(node_named(graph, probe.name)));
  const Program probed = Access::make(std::move(graph));
  const Model model = Compiled(probed, evaluation.options).bind(evaluation.data);
  auto labels = element_labels(probed, evaluation.data);
  Workspace workspace(model);
  for (Probe& probe : probes) {
    const Variable& variable = model.outputs()[output];
    workspace.prepare(Mode::Value, output);
    probe.is_scalar = variable.is_scalar;
    probe.shape = variable.shape;
    probe.values.resize(variable.size);
    probe.labels = std::move(labels[variable.name]);
    workspace.value(output++, evaluation.x, probe.values);
  }
}

}  // namespace

std::vector<Probe> probe(const Evaluation& evaluation, const std::vector<std::string>& names, bool adjoints) {
  std::vector<Probe> probes;
  for (const std::string& name : names)
    if (std::ranges::find(probes, name, &Probe::name) == probes.end()) probes.push_back({name});
  if (probes.empty()) return probes;

  // A built program has no names but those of its text.
  const Program& given = evaluation.program;
  const Program named = Access::text(given) != nullptr ? given : parse(given.to_text(), Access::body(given).source);
  const array::Graph& graph = Access::graph(named);
  read_values(evaluation, graph, probes);  // Also checks the length of x.
  // One at a time, since asking for one changes how the work around it is folded.
  for (Probe& each : adjoints ? std::span(probes) : std::span<Probe>())
    each.adjoint =
        std::move(api::adjoints_of(evaluation, evaluation.options, named, {node_named(graph, each.name)})[0]);
  return probes;
}

}  // namespace vecfuse

#include <algorithm>

#include "diagnosis/trace.hpp"
#include "io/text/errors.hpp"
#include "ir/lower/program.hpp"
#include "lang/hints.hpp"
#include "vecfuse/parse.hpp"

namespace vecfuse {
namespace {

using Access = ir::ProgramAccess;

/// The last value that a builder made under a label. Of a parameter's constraint, that is its value.
std::optional<array::NodeId> node_labelled(const array::Graph& graph, const std::string& label) {
  for (array::NodeId id = graph.written_count(); id-- > 0;) {
    const array::Node& node = graph[id];
    if (node.position.context == 0 || graph.context(node.position).name != label || node.is_index()) continue;
    for (const auto& [input, constrained] : graph.constraints)
      if (constrained.log_jacobian == id) return constrained.value;
    if (node.body != 0) {
      throw usage_error(
          "'{}' is inside a scan or an ode, where it cannot be probed; make it one of the step's results, and probe "
          "that",
          label);
    }
    return id;
  }
  return std::nullopt;
}

array::NodeId node_named(const array::Graph& graph, const std::string& name) {
  std::vector<std::string_view> known;
  for (const array::Named& each : graph.names()) {
    if (each.name == name) return each.node;
    known.emplace_back(each.name);
  }
  throw usage_error("{}: there is no value '{}' to probe{}", graph.source, name, lang::did_you_mean(name, known));
}

/// Probes, each with its node in one program.
using Targets = std::vector<std::pair<Probe*, array::NodeId>>;

/// Each probe is a further output.
void read_values(const Evaluation& evaluation, array::Graph graph, const Targets& targets) {
  std::size_t output = graph.outputs().size();
  for (const auto& [probe, node] : targets) graph.output("probe " + probe->name, graph.value(node));
  const Model model = Compiled(Access::make(std::move(graph)), evaluation.options).bind(evaluation.data);
  Workspace workspace(model);
  for (const auto& [probe, node] : targets) {
    const Variable& variable = model.outputs()[output];
    workspace.prepare(Mode::Value, output);
    probe->is_scalar = variable.is_scalar;
    probe->shape = variable.shape;
    probe->values.resize(variable.size);
    for (const std::string& size : variable.axes) probe->levels.push_back(model.levels(size));
    if (probe->levels.size() == 1) probe->labels = probe->levels[0];
    workspace.value(output++, evaluation.x, probe->values);
  }
}

void read(const Evaluation& evaluation, const Program& program, const Targets& targets, bool adjoints) {
  if (targets.empty()) return;
  read_values(evaluation, Access::graph(program), targets);  // Also checks the length of x.
  if (!adjoints) return;
  // One at a time, since asking for one changes how the work around it is folded.
  for (const auto& [probe, node] : targets)
    probe->adjoint = std::move(api::adjoints_of(evaluation, evaluation.options, program, {node})[0]);
}

}  // namespace

std::vector<Probe> probe(const Evaluation& evaluation, const std::vector<std::string>& names, bool adjoints) {
  std::vector<Probe> probes;
  for (const std::string& name : names)
    if (std::ranges::find(probes, name, &Probe::name) == probes.end()) probes.push_back({name});

  const Program& given = evaluation.program;
  const bool is_built = Access::text(given) == nullptr;
  std::optional<Program> named;
  Targets by_label;
  Targets by_name;
  for (Probe& each : probes) {
    if (const auto node = is_built ? node_labelled(Access::graph(given), each.name) : std::nullopt) {
      by_label.emplace_back(&each, *node);
      continue;
    }
    if (!named) named = is_built ? parse(given.to_text(), Access::body(given).source) : given;
    by_name.emplace_back(&each, node_named(Access::graph(*named), each.name));
  }
  read(evaluation, given, by_label, adjoints);
  if (named) read(evaluation, *named, by_name, adjoints);
  return probes;
}

}  // namespace vecfuse

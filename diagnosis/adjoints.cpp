// Each chosen node has a further parameter added to it, whose gradient is its adjoint.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "api/state.hpp"
#include "diagnosis/trace.hpp"

namespace vecfuse::api {
namespace {

std::string addition_name(array::NodeId id) { return fmt::format("adjoint {}", id); }

Model bind_with_additions(const Evaluation& evaluation, const Options& options, const Program& program,
                          const std::vector<array::NodeId>& nodes) {
  const array::Graph& graph = ir::ProgramAccess::graph(program);
  const auto add_parameter = [&](ir::Graph& lowered, array::NodeId id, ir::Value value) {
    if (!std::ranges::binary_search(nodes, id)) return value;
    return value + lowered.declare({addition_name(id), ir::Input::Role::Param, size_of(value)});
  };
  const SizeValues sizes = resolve_sizes(graph, ResolvedInputs(graph, evaluation.data));
  const ir::Lowered lowered = ir::lower(graph, lowering_options(options, sizes), add_parameter);
  return Compiled(ir::ProgramAccess::derive(program, lowered.program), options).bind(evaluation.data);
}

}  // namespace

PerturbedModel::PerturbedModel(const Evaluation& evaluation, const Options& options, const Program& program,
                               const std::vector<array::NodeId>& nodes)
    : model(bind_with_additions(evaluation, options, program, nodes)),
      x(model.dimension(), -0.0) {  // The one number whose addition changes nothing.
  std::ranges::copy(evaluation.x, x.begin());
  // Those of a scan are declared out of turn.
  std::map<std::string_view, const Variable*> by_name;
  for (const Variable& added : std::span(model.parameters()).last(nodes.size())) by_name[added.name] = &added;
  for (const array::NodeId id : nodes) additions.push_back(*by_name.at(addition_name(id)));
}

std::vector<std::vector<double>> adjoints_of(const Evaluation& evaluation, const Options& options,
                                             const Program& program, const std::vector<array::NodeId>& nodes) {
  PerturbedModel perturbed(evaluation, options, program, nodes);
  Workspace workspace(perturbed.model);
  workspace.prepare(Mode::Gradient);
  std::vector<double> gradient(perturbed.x.size());
  workspace.gradient(perturbed.x, gradient);
  perturbed.x = std::vector<double>();  // Makes room for the copies.

  std::vector<std::vector<double>> adjoints;
  adjoints.reserve(nodes.size());
  for (const Variable& added : perturbed.additions)
    adjoints.emplace_back(gradient.data() + added.offset, gradient.data() + added.offset + added.size);
  return adjoints;
}

}  // namespace vecfuse::api

// Each chosen node has a further parameter added to it, whose gradient is its adjoint.

#include <fmt/format.h>

#include <algorithm>

#include "api/state.hpp"
#include "diagnosis/trace.hpp"

namespace vecfuse::api {

std::vector<std::vector<double>> adjoints_of(const Evaluation& evaluation, const Options& options,
                                             const Program& program, const std::vector<array::NodeId>& nodes) {
  const array::Graph& graph = ir::ProgramAccess::graph(program);
  const auto add_parameter = [&](ir::Graph& lowered, array::NodeId id, ir::Value value) {
    if (!std::ranges::binary_search(nodes, id)) return value;
    return value + lowered.declare({fmt::format("adjoint {}", id), ir::Input::Role::Param, size_of(value)});
  };
  const SizeValues sizes = resolve_sizes(graph, ResolvedInputs(graph, evaluation.data));
  const ir::Lowered lowered = ir::lower(graph, lowering_options(options, sizes), add_parameter);
  const Model model = Compiled(ir::ProgramAccess::derive(program, lowered.program), options).bind(evaluation.data);
  Workspace workspace(model);
  workspace.prepare(Mode::Gradient);

  std::vector<double> x(model.dimension(), -0.0);  // The one number whose addition changes nothing.
  std::ranges::copy(evaluation.x, x.begin());
  std::vector<double> gradient(x.size());
  workspace.gradient(x, gradient);
  x = std::vector<double>();  // Makes room for the copies.

  std::vector<std::vector<double>> adjoints;
  for (const Variable& added : std::span(model.parameters()).last(nodes.size()))
    adjoints.emplace_back(gradient.data() + added.offset, gradient.data() + added.offset + added.size);
  return adjoints;
}

}  // namespace vecfuse::api

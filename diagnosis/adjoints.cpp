// Each chosen node has a further parameter added to it, whose gradient is its adjoint.

#include <fmt/format.h>

#include <algorithm>

#include "diagnosis/trace.hpp"
#include "ir/lower/lower.hpp"
#include "ir/lower/program.hpp"

namespace vecfuse::api {

std::vector<std::vector<double>> adjoints_of(const Evaluation& evaluation, const Options& options,
                                             const array::Graph& graph, const std::vector<array::NodeId>& nodes) {
  const auto add_parameter = [&](ir::Graph& lowered, array::NodeId id, ir::Value value) {
    if (!std::ranges::binary_search(nodes, id)) return value;
    return value + lowered.declare({fmt::format("adjoint {}", id), ir::Input::Role::Param, graph[id].size()});
  };
  const Model model =
      Compiled(ir::ProgramAccess::wrap(ir::lower(graph, add_parameter).program), options).bind(evaluation.data);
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

#include "diagnosis/ode_tolerances.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "api/state.hpp"
#include "ir/vector/routine.hpp"

namespace vecfuse {
namespace api {
namespace {

using Change = std::function<OdeOptions(OdeOptions)>;

OdeOptions scaled(OdeOptions options, double factor) {
  constexpr double kMostSteps = 1e15;
  // A step's error goes by the fifth power of its length. The limit only grows, with room to spare.
  const double steps = static_cast<double>(options.max_steps) * std::max(1.0, 2 * std::pow(factor, -0.2));
  return {options.rtol * factor, options.atol * factor, static_cast<std::int64_t>(std::min(steps, kMostSteps))};
}

/// Over a step of 1e-5, this error leaves a difference the six digits that it is held to.
OdeOptions tightened(OdeOptions options) {
  constexpr double kTight = 1e-12;
  options = scaled(options, std::min(kTight / options.rtol, 1.0));
  options.atol = std::min(options.atol, 10 * kTight);
  return options;
}

void change_odes(ir::Program& program, const Change& change) {
  for (std::shared_ptr<const ir::Routine>& shared : program.routines) {
    ir::Routine routine = *shared;
    if (auto* ode = std::get_if<ir::Ode>(&routine.work)) ode->options = change(ode->options);
    if (routine.body) change_odes(*routine.body, change);
    shared = std::make_shared<const ir::Routine>(std::move(routine));
  }
}

Model bind_with(const Evaluation& evaluation, const Change& change) {
  using Access = ir::ProgramAccess;
  const auto& [program, data, x, options] = evaluation;
  ir::Program lowered = lowered_for(program, data, options)->program;
  lowered.outputs.resize(Access::graph(program).outputs().size());
  change_odes(lowered, change);
  return Compiled(Access::derive(program, std::move(lowered)), options).bind(data);
}

}  // namespace

Model bind_with_tight_odes(const Evaluation& evaluation) { return bind_with(evaluation, tightened); }

double loosest_tolerance(const Program& program) {
  const array::Graph& graph = ir::ProgramAccess::graph(program);
  double loosest = 0;
  for (array::NodeId id = 0; id < graph.node_count(); ++id) {
    if (graph[id].op != array::Op::Ode) continue;
    const OdeOptions& options = graph.body(graph[id].body_result().body).options;
    loosest = std::max({loosest, options.rtol, options.atol});
  }
  return loosest;
}

}  // namespace api

std::optional<OdeVariants> bind_with_other_tolerances(const Evaluation& evaluation) {
  if (api::loosest_tolerance(evaluation.program) == 0) return std::nullopt;
  OdeVariants variants{api::bind_with_tight_odes(evaluation), {}};
  // Each takes other steps, and any one may happen to have almost no error.
  for (const double factor : {1, 2, 4})
    variants.loose.push_back(api::bind_with(evaluation, [=](OdeOptions each) { return api::scaled(each, factor); }));
  return variants;
}

}  // namespace vecfuse

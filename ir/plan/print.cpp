#include <fmt/format.h>

#include "ir/plan/plan.hpp"

namespace vecfuse::ir {
namespace {

std::string describe_place(const Plan& plan, NodeId id) {
  constexpr std::array kSpaces{"parameters", "seed", "result", "bound", "scratch", "argument"};
  const Place place = plan.places[id];
  const Buffer& buffer = plan.buffers[place.buffer];
  return fmt::format("{}.{} + {}", kSpaces[static_cast<std::size_t>(buffer.space)], buffer.index,
                     plan.program.sizes[place.offset].to_string());
}

std::string describe_step(const Plan& plan, Step step) {
  switch (step.action) {
    case Step::Action::Load: return fmt::format("%{} = load {}", step.node, describe_place(plan, step.node));
    case Step::Action::Store: return fmt::format("store %{} to {}", step.node, describe_place(plan, step.node));
    case Step::Action::Compute:
    case Step::Action::Reduce: break;
  }
  return to_string(plan.program, step.node);
}

}  // namespace

std::string to_string(const Plan& plan) {
  std::string text;
  for (const Stage& stage : plan.stages) {
    if (stage.kind == Stage::Kind::Scalar) {
      text += "scalars\n";
    } else if (stage.kind == Stage::Kind::External) {
      text += "external\n";
    } else {
      text += fmt::format("{} over {}\n", stage.kind == Stage::Kind::Loop ? "loop" : "running sum",
                          plan.program.sizes[stage.size].to_string());
    }
    for (const Step step : stage.steps) text += fmt::format("  {}\n", describe_step(plan, step));
    if (stage.body) text += indented(to_string(*stage.body));
  }
  return text;
}

}  // namespace vecfuse::ir

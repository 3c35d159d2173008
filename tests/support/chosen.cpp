#include "tests/support/chosen.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "api/state.hpp"
#include "ir/lower/program.hpp"

namespace vecfuse::test {

ir::Plan chosen_plan(const Program& program, const Options& options, const Data& data, Mode mode, std::size_t output) {
  const auto compiled = std::make_shared<const api::CompiledProgram>(program, options);
  return api::ModelState(compiled, data, {}).entry_for(mode, output).plans.call;
}

std::string describe_variant(const ir::Plan& plan) {
  const ir::Variant& variant = plan.variant;
  std::vector<std::string> parts;
  for (const auto& [kind, indices] : {std::pair{"many-to-one ", variant.many_to_one},
                                      {"strips ", variant.strip_invariant},
                                      {"uniform ", variant.uniform},
                                      {"conflicting ", variant.conflicting}}) {
    for (const std::size_t index : indices) parts.push_back(kind + plan.program.inputs[index].name);
  }
  for (const ir::SizeId size : variant.long_sizes) parts.push_back("long " + plan.program.sizes[size].to_string());
  if (!variant.true_conditions.empty()) parts.emplace_back("conditions hold");
  if (variant.streams) parts.emplace_back("streams");
  if (variant.infinite_data) parts.emplace_back("infinite data");
  return fmt::format("{}", fmt::join(parts, ", "));
}

int count_in_loops(const ir::Plan& plan, ir::Op op) {
  int count = 0;
  for (const ir::Stage& stage : plan.stages) {
    if (stage.kind != ir::Stage::Kind::Loop) continue;
    for (const auto [action, id] : stage.steps) {
      count += (action == ir::Step::Action::Compute || action == ir::Step::Action::Reduce) && plan.program[id].op == op;
    }
  }
  return count;
}

}  // namespace vecfuse::test

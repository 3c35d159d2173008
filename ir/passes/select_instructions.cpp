// The pass for a back end that takes LogProduct and SelectOrCall.

#include "ir/passes/passes.hpp"
#include "ir/plan/schedule.hpp"

namespace vecfuse::ir {

Program select_instructions(Program program) {
  const std::vector<std::uint32_t> uses = use_counts(program);
  for (Node& node : program.nodes) {
    const auto [a, unused, c] = node.args;
    if (node.op == Op::Select && program[c].calls_for_each_row() && uses[c] == 1) node.op = Op::SelectOrCall;
    if (node.op == Op::Sum && program[a].op == Op::Log1pUnit && uses[a] == 1 &&
        !is_short(program.sizes[program[a].size])) {
      node.op = Op::LogProduct;
      node.args = program[a].args;
    }
  }
  return without_dead_code(std::move(program));
}

}  // namespace vecfuse::ir

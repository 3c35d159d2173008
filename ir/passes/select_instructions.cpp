// The passes for a back end that takes LogProduct and SelectOrCall.

#include "ir/passes/passes.hpp"
#include "ir/plan/schedule.hpp"
#include "ir/vector/expand.hpp"
#include "ir/vector/rewrite.hpp"

namespace vecfuse::ir {

Program split_log_sums(const Program& program) {
  const std::vector<std::uint32_t> uses = use_counts(program);
  Rewriter rewriter(program);
  rewriter.run([&](NodeId id) {
    const Node& node = program[id];
    if (node.op != Op::Sum || !node.varies || uses[node.args[0]] > 1 || node.exactness >= Exactness::Rounding)
      return rewriter.copy(id);
    const Node& term = program[node.args[0]];
    if (term.op != Op::Softplus && term.op != Op::LogAddExp) return rewriter.copy(id);
    const auto [larger, excess] = log_sum_parts(term.op, rewriter.operand(term, 0), rewriter.operand(term, 1));
    const auto total = [&](Value part) { return sum(broadcast(rewriter.graph(), part, term.size)); };
    return total(larger) + total(excess);
  });
  return rewriter.finish();
}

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

#include <map>

#include "ir/passes/passes.hpp"
#include "ir/vector/rewrite.hpp"
#include "ir/vector/scan.hpp"

namespace vecfuse::ir {
namespace {

bool is_scan(const Program& program, const Node& node) {
  return node.op == Op::External && std::holds_alternative<Scan>(routine_of(program, node).work);
}

std::size_t operands_and_results(const Program& program) {
  std::size_t count = 0;
  for (const Node& node : program.nodes)
    if (is_scan(program, node)) count += operands_of(program, node).size() + routine_of(program, node).results.size();
  return count;
}

/// The results that are not read are missing.
Values rebuild(Graph& graph, const Routine& routine, const Values& operands, const std::vector<bool>& is_read) {
  const std::size_t states = std::get<Scan>(routine.work).states;
  ScanBuilder builder(graph, routine);
  Values arguments;
  for (std::size_t k = 0; k < operands.size(); ++k) arguments.push_back(builder.like_operand(routine, k, operands[k]));
  const Values outputs = inline_body(graph, routine.body.value(), arguments);
  Values stacked;
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    if (k < states) {
      builder.states[k].next = outputs[k];
      builder.states[k].is_wanted = is_read[k];
    } else if (is_read[k]) {
      stacked.push_back(outputs[k]);
    }
  }
  auto [results, histories] = builder.finish(stacked);
  auto history = histories.begin();
  for (std::size_t k = states; k < outputs.size(); ++k) results.push_back(is_read[k] ? *history++ : Value());
  return results;
}

Program prune_once(const Program& program) {
  std::map<NodeId, std::vector<bool>> is_read;
  for (NodeId id = 0; id < program.node_count(); ++id) {
    const Node& node = program[id];
    if (is_scan(program, node)) is_read[id].resize(routine_of(program, node).results.size());
    if (node.op == Op::Result && is_read.contains(node.args[0])) is_read[node.args[0]][node.result()] = true;
  }
  std::map<NodeId, Values> results;
  Rewriter rewriter(program);
  rewriter.run([&](NodeId id) {
    const Node& node = program[id];
    if (node.op == Op::Result && results.contains(node.args[0])) return results[node.args[0]][node.result()];
    if (!is_read.contains(id)) return rewriter.copy(id);
    results[id] =
        rebuild(rewriter.graph(), routine_of(program, node), rewriter.all(operands_of(program, node)), is_read[id]);
    return Value();
  });
  return rewriter.finish();
}

}  // namespace

// A scan that reads less may leave results of an earlier one unread, and so may the scans inside its body.
Program prune_scans(Program program) {
  for (std::size_t before = 0, now = 0;; before = now) {
    program = map_bodies(std::move(program),
                         [](const Routine& routine, const Node&) { return prune_scans(routine.body.value()); });
    if (operands_and_results(program) == 0) return program;
    program = prune_once(program);
    now = operands_and_results(program);
    if (before != 0 && now >= before) return program;
  }
}

}  // namespace vecfuse::ir

// The passes for work whose last bits decide an answer.

#include "ir/vector/exactness.hpp"

#include <unordered_set>

#include "ir/passes/passes.hpp"
#include "ir/vector/replace.hpp"
#include "ir/vector/routine.hpp"

namespace vecfuse::ir {

Program mark_exact_work(Program program) {
  const std::vector<Exactness> needs = exactness_needed(program);
  std::unordered_set<NodeId> scanned;
  for (NodeId id = 0; id < program.node_count(); ++id) {
    Node& node = program.nodes[id];
    node.exactness = needs[id];
    if (node.op == Op::Cumsum && node.exactness >= Exactness::Rounding) scanned.insert(node.args[0]);
  }
  program = map_bodies(std::move(program), [](const Routine& routine, const Node& node) {
    return mark_exact_work(with_demands(routine, node.exactness));
  });
  // Copying folds what had to wait for the marks.
  Rewriter rewriter(program);
  rewriter.run([&](NodeId id) {
    const Node& node = program[id];
    if (node.op != Op::Sum || node.exactness < Exactness::Rounding || !scanned.contains(node.args[0]))
      return rewriter.copy(id);
    // A sum has no order of its own, but must equal the end of a running sum that it meets.
    const Value terms = rewriter[node.args[0]];
    const Value running = join(rewriter.graph(), std::array<Value, 2>{0, cumsum(terms)});
    return slice_at(running, program.sizes[size_of(terms)], kScalar);
  });
  return rewriter.finish();
}

Program call_library(const Program& program) {
  const auto needs_call = [](const Node& node) {
    // The analysis takes every function of a scalar for the library's.
    return node.exactness >= (node.is_scalar() ? Exactness::Rounding : Exactness::Library) &&
           category(node.op) == Category::Elementary;
  };
  return replace_nodes(program, needs_call, [](const Node& node, Value a, Value b, Value) {
    return apply(Op::Call, a, static_cast<int>(node.op), info(node.op).arity == 2 ? b : 0);
  });
}

}  // namespace vecfuse::ir

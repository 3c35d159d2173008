#include <algorithm>
#include <functional>

#include "ir/passes/passes.hpp"
#include "ir/vector/facts.hpp"
#include "ir/vector/rewrite.hpp"

namespace vecfuse::ir {
namespace {

/// Ops that cost a call nothing, so that storing their result would only cost memory.
bool costs_nothing(Op op) {
  return category(op) == Category::Leaf || op == Op::Broadcast || op == Op::Slice || op == Op::Pair;
}

/// The last nodes of data-only work: those that a call uses.
std::vector<bool> find_frontier(const Program& program) {
  std::vector<bool> kept(program.nodes.size());
  std::vector<bool> frontier(program.nodes.size());
  // A concatenation that is only copied somewhere is as well written there piece by piece.
  const auto use = [&](NodeId id, bool copied) {
    const Node& node = program[id];
    (node.varies || costs_nothing(node.op) || (copied && node.op == Op::Concat) ? kept : frontier)[id] = true;
  };
  for (const Output& output : program.outputs) use(output.node, true);
  for (NodeId id = program.node_count(); id-- > 0;) {
    if (!kept[id] || frontier[id]) continue;
    for (const NodeId operand : program[id].operands()) use(operand, program[id].op == Op::Concat);
  }
  return frontier;
}

}  // namespace

Hoisted hoist_data_work(const Program& program) {
  const std::vector<bool> frontier = find_frontier(program);
  Program setup{program, {}, {}};
  if (std::ranges::none_of(frontier, std::identity())) return {std::move(setup), program};
  setup.nodes = program.nodes;
  const std::vector<Facts> facts = infer_facts(program);
  const std::vector<Exactness> needs = exactness_needed(program);
  for (NodeId id = 0; id < program.node_count(); ++id) setup.nodes[id].exactness = needs[id];

  Rewriter rewriter(program);
  rewriter.run([&](NodeId id) {
    if (!frontier[id]) return rewriter.copy(id);
    Signature& signature = rewriter.graph().program();
    const std::string name = "derived " + std::to_string(signature.inputs.size());
    signature.derived_facts[signature.inputs.size()] = facts[id];
    setup.outputs.push_back({name, id});
    return rewriter.graph().declare({.name = name, .role = Input::Role::Derived, .size = program[id].size});
  });
  // Copying folds what had to wait for the marks.
  setup = without_dead_code(std::move(setup));
  Rewriter folder(setup);
  folder.copy_all();
  return {folder.finish(), rewriter.finish()};
}

}  // namespace vecfuse::ir

#include <algorithm>

#include "ir/passes/passes.hpp"
#include "ir/vector/expand.hpp"
#include "ir/vector/rewrite.hpp"

namespace vecfuse::ir {

Program expand_compounds(const Program& program) {
  if (std::ranges::none_of(program.nodes, [](const Node& node) { return category(node.op) == Category::Compound; }))
    return program;
  Rewriter rewriter(program);
  rewriter.run([&](NodeId id) {
    const Node& node = program[id];
    if (category(node.op) != Category::Compound) return rewriter.copy(id);
    return expansion(node.op, rewriter.operand(node, 0), rewriter.operand(node, 1), rewriter.operand(node, 2));
  });
  return rewriter.finish();
}

}  // namespace vecfuse::ir

#pragma once

#include <algorithm>

#include "ir/vector/rewrite.hpp"

namespace vecfuse::ir {

/// The simplest kind of pass: each node that `matches` becomes `rule(node, a, b, c)`, of what its operands have become.
Program replace_nodes(const Program& program, auto matches, auto rule) {
  if (std::ranges::none_of(program.nodes, matches)) return program;
  Rewriter rewriter(program);
  rewriter.run([&](NodeId id) {
    const Node& node = program[id];
    if (!matches(node)) return rewriter.copy(id);
    return rule(node, rewriter.operand(node, 0), rewriter.operand(node, 1), rewriter.operand(node, 2));
  });
  return rewriter.finish();
}

}  // namespace vecfuse::ir

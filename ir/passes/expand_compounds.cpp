#include "ir/passes/passes.hpp"
#include "ir/vector/expand.hpp"
#include "ir/vector/replace.hpp"

namespace vecfuse::ir {

Program expand_compounds(const Program& program) {
  const auto is_compound = [](const Node& node) { return category(node.op) == Category::Compound; };
  return replace_nodes(program, is_compound,
                       [](const Node& node, Value a, Value b, Value c) { return expansion(node.op, a, b, c); });
}

}  // namespace vecfuse::ir

#include <fmt/format.h>

#include "ir/vector/program.hpp"

namespace vecfuse::ir {
namespace {

std::string describe_payload(const Program& program, const Node& node) {
  switch (node.op) {
    case Op::Constant: return fmt::format(" {}", node.constant());
    case Op::Input: return " " + program.inputs[node.input()].name;
    case Op::Count: return " " + program.sizes[node.counted()].to_string();
    case Op::Slice: return " at " + program.sizes[node.offset()].to_string();
    default: return node.guarded() ? " guarded" : "";
  }
}

}  // namespace

std::string to_string(const Program& program, NodeId id) {
  const Node& node = program[id];
  std::string text = fmt::format("%{}", id);
  if (!node.is_scalar()) text += fmt::format("[{}]", program.sizes[node.size].to_string());
  text += fmt::format(" = {}", info(node.op).name);
  for (const NodeId operand : node.operands()) text += fmt::format(" %{}", operand);
  return text + describe_payload(program, node);
}

std::string to_string(const Program& program) {
  std::string text;
  for (NodeId id = 0; id < program.node_count(); ++id) text += to_string(program, id) + '\n';
  for (const Output& output : program.outputs) text += fmt::format("output {} = %{}\n", output.name, output.node);
  return text;
}

}  // namespace vecfuse::ir

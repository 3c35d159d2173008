#include <fmt/format.h>

#include "ir/vector/routine.hpp"

namespace vecfuse::ir {
namespace {

std::string describe_payload(const Program& program, const Node& node) {
  switch (node.op) {
    case Op::Constant: return fmt::format(" {}", node.constant());
    case Op::Input: return " " + program.inputs[node.input()].name;
    case Op::Count: return " " + program.sizes[node.counted()].to_string();
    case Op::Slice: return " at " + program.sizes[node.offset()].to_string();
    case Op::External: return " " + routine_of(program, node).name;
    case Op::Result: return fmt::format(" {}", node.result());
    default: return node.guarded() ? " guarded" : "";
  }
}

}  // namespace

std::string indented(std::string_view lines) {
  std::string text;
  for (const char character : lines) {
    if (text.empty() || text.back() == '\n') text += "    ";
    text += character;
  }
  return text;
}

std::string to_string(const Program& program, NodeId id) {
  const Node& node = program[id];
  std::string text = fmt::format("%{}", id);
  if (!node.is_scalar() && !lists_operands(node.op)) text += fmt::format("[{}]", program.sizes[node.size].to_string());
  text += fmt::format(" = {}", info(node.op).name);
  for (const NodeId operand : node.operands()) text += fmt::format(" %{}", operand);
  return text + describe_payload(program, node);
}

std::string to_string(const Program& program) {
  std::string text;
  for (NodeId id = 0; id < program.node_count(); ++id) {
    text += to_string(program, id) + '\n';
    if (program[id].op != Op::External) continue;
    if (const std::optional<Program>& body = routine_of(program, program[id]).body) text += indented(to_string(*body));
  }
  for (const Output& output : program.outputs) text += fmt::format("output {} = %{}\n", output.name, output.node);
  return text;
}

}  // namespace vecfuse::ir

#include "ir/vector/program.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace vecfuse::ir {

// The number of terms comes first, since the offsets of a program's parameters all begin alike.
bool SizeTable::Order::operator()(const Size* a, const Size* b) const {
  const auto lead = [](const Size* size) { return std::pair(size->terms().size(), size->constant()); };
  return lead(a) != lead(b) ? lead(a) < lead(b) : a->terms() < b->terms();
}

SizeId SizeTable::intern(const Size& size) {
  if (const auto known = ids_.find(&size); known != ids_.end()) return known->second;
  const auto id = static_cast<SizeId>(sizes_.size());
  ids_.emplace(sizes_.emplace_back(std::make_shared<const Size>(size)).get(), id);
  return id;
}

std::size_t Signature::declare(Input input) {
  if (input.role == Input::Role::Param) {
    input.offset = sizes.intern(dimension);
    dimension = dimension + sizes[input.size];
  }
  inputs.push_back(std::move(input));
  return inputs.size() - 1;
}

bool mentions(const Size& size, const std::string& name) { return std::ranges::binary_search(size.names(), name); }

bool never_negative(const Size& size) {
  return size.constant() >= 0 && std::ranges::all_of(size.terms(), [](const auto& term) { return term.second > 0; });
}

bool is_real(const Program& program, NodeId id) {
  if (program[id].op != Op::Input) return true;
  const Input::Role role = program.input_of(id).role;
  return role != Input::Role::Index && role != Input::Role::Matrix;
}

std::string place_of(const Signature& signature, const Node& node) {
  return node.line == 0 ? "" : fmt::format("{}:{}: ", signature.source, node.line);
}

Program without_dead_code(Program program) {
  std::vector<bool> live(program.nodes.size());
  for (const Output& output : program.outputs) live[output.node] = true;
  for (NodeId id = program.node_count(); id-- > 0;) {
    if (!live[id]) continue;
    for (const NodeId operand : program[id].operands()) live[operand] = true;
  }

  std::vector<NodeId> moved_to(program.nodes.size());
  NodeId kept = 0;
  for (NodeId id = 0; id < program.node_count(); ++id) {
    if (!live[id]) continue;
    Node node = program[id];
    for (std::size_t k = 0; k < info(node.op).arity; ++k) node.args[k] = moved_to[node.args[k]];
    moved_to[id] = kept;
    program.nodes[kept++] = node;
  }
  program.nodes.resize(kept);
  for (Output& output : program.outputs) output.node = moved_to[output.node];
  return program;
}

InputSet inputs_read(const Program& program) {
  InputSet inputs;
  for (const Node& node : program.nodes) {
    if (node.op == Op::Input) inputs.insert(node.input());
  }
  return inputs;
}

std::vector<std::uint32_t> use_counts(const Program& program) {
  std::vector<std::uint32_t> uses(program.nodes.size());
  for (const Node& node : program.nodes) {
    for (const NodeId operand : node.operands()) ++uses[operand];
  }
  for (const Output& output : program.outputs) ++uses[output.node];
  return uses;
}

}  // namespace vecfuse::ir

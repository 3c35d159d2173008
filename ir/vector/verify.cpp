#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "ir/vector/routine.hpp"

namespace vecfuse::ir {
namespace {

bool has_role(const Program& program, NodeId id, Input::Role role) {
  return program[id].op == Op::Input && program.input_of(id).role == role;
}

bool fits_routine(const Program& program, const Node& node) {
  if (node.routine() >= program.routines.size()) return false;
  const Routine& routine = routine_of(program, node);
  if (!routine.body) return true;
  verify(*routine.body, "the body of " + routine.name);
  return operands_of(program, node).size() >= routine.body->inputs.size();
}

bool is_result(const Program& program, const Node& node) {
  const Node& external = program[node.args[0]];
  if (external.op != Op::External) return false;
  const std::vector<Length>& results = routine_of(program, external).results;
  return node.result() < results.size() && results[node.result()] == length_of(program, node.size);
}

/// For the ops whose second operand is an index or a matrix, which maps between its size and its extent.
bool maps_between(const Program& program, const Node& node, Input::Role role, SizeId rows, SizeId extent) {
  return has_role(program, node.args[1], role) && is_real(program, node.args[0]) &&
         program.input_of(node.args[1]).size == rows && program.input_of(node.args[1]).extent == extent;
}

bool is_well_typed(const Program& program, const Node& node) {
  const auto size_of = [&](std::size_t operand) { return program[node.args[operand]].size; };
  const auto operands = node.operands();
  switch (node.op) {
    case Op::Gather: return maps_between(program, node, Input::Role::Index, node.size, size_of(0));
    case Op::ScatterAdd: return maps_between(program, node, Input::Role::Index, size_of(0), node.size);
    case Op::MatVec: return maps_between(program, node, Input::Role::Matrix, node.size, size_of(0));
    case Op::VecMat: return maps_between(program, node, Input::Role::Matrix, size_of(0), node.size);
    case Op::Pair: return !lists_operands(program[node.args[1]].op);
    case Op::External: return fits_routine(program, node);
    case Op::Result: return is_result(program, node);
    default: break;
  }
  if (std::ranges::any_of(operands, [&](NodeId id) { return lists_operands(program[id].op); })) return false;
  if (!std::ranges::all_of(operands, [&](NodeId id) { return is_real(program, id); })) return false;
  switch (node.op) {
    case Op::Constant: return node.is_scalar();
    case Op::Count: return node.is_scalar() && node.counted() < program.sizes.count();
    case Op::Input: return program.inputs[node.input()].size == node.size;
    case Op::Broadcast: return !node.is_scalar() && size_of(0) == kScalar;
    case Op::Sum:
    case Op::LogProduct:
    case Op::Maximum: return node.is_scalar() && size_of(0) != kScalar;
    case Op::Dot: return node.is_scalar() && size_of(0) != kScalar && size_of(0) == size_of(1);
    case Op::Cumsum:
    case Op::ReverseCumsum: return !node.is_scalar() && size_of(0) == node.size;
    case Op::Slice: return size_of(0) != kScalar && node.offset() < program.sizes.count();
    case Op::Concat: return program.sizes[node.size] == program.sizes[size_of(0)] + program.sizes[size_of(1)];
    default:
      return std::ranges::any_of(operands, [&](NodeId id) { return program[id].size == node.size; }) &&
             std::ranges::all_of(operands,
                                 [&](NodeId id) { return program[id].size == node.size || program[id].is_scalar(); });
  }
}

const char* fault_of(const Program& program, NodeId id) {
  const Node& node = program[id];
  if (node.size >= program.sizes.count()) return "has an unknown size";
  if (std::ranges::any_of(node.operands(), [&](NodeId operand) { return operand >= id; })) {
    return "comes before one of its operands";
  }
  if (node.op == Op::Input && node.input() >= program.inputs.size()) return "reads an unknown input";
  if (!is_well_typed(program, node)) return "does not fit its operands";
  const bool varies =
      node.op == Op::Input
          ? program.input_of(id).varies()
          : std::ranges::any_of(node.operands(), [&](NodeId operand) { return program[operand].varies; });
  return varies == node.varies ? nullptr : "is wrong about depending on parameters";
}

}  // namespace

void verify(const Program& program, std::string_view pass) {
  const auto fail = [pass](const std::string& fault) {
    throw std::logic_error(fmt::format("malformed IR after {}: {}", pass, fault));
  };
  std::vector<NodeId> deferred;
  for (NodeId id = 0; id < program.node_count(); ++id) {
    if (const char* fault = fault_of(program, id))
      fail(fmt::format("%{} ({}) {}", id, info(program[id].op).name, fault));
    if (program[id].op == Op::SelectOrCall) deferred.push_back(program[id].args[2]);
  }
  for (const Output& output : program.outputs) {
    if (output.node >= program.node_count() || !is_real(program, output.node))
      fail(fmt::format("output '{}' is no value", output.name));
  }
  if (deferred.empty()) return;
  const std::vector<std::uint32_t> uses = use_counts(program);
  for (const NodeId id : deferred) {
    if (!program[id].calls_for_each_row() || uses[id] > 1) fail(fmt::format("%{} is no call that may be skipped", id));
  }
}

}  // namespace vecfuse::ir

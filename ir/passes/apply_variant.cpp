// The passes that apply a variant to a program.

#include <algorithm>
#include <optional>

#include "ir/passes/passes.hpp"
#include "ir/vector/replace.hpp"

namespace vecfuse::ir {
namespace {

/// By node: the Input node of the index that it is a gather by, or can become one by.
std::vector<std::optional<NodeId>> gathering_indices(const Program& program) {
  const std::vector<std::uint32_t> uses = use_counts(program);
  std::vector<std::optional<NodeId>> index_of(program.nodes.size());
  for (NodeId id = 0; id < program.node_count(); ++id) {
    const Node& node = program[id];
    if (node.op == Op::Gather) index_of[id] = node.args[1];
    if (!is_elementwise(node.op) || node.is_scalar()) continue;
    const auto operands = node.operands();
    const NodeId first = *std::ranges::find_if(operands, [&](NodeId operand) { return !program[operand].is_scalar(); });
    // A gather that has another use stays, so that moving cheap work would only add a second one.
    const auto follows = [&](NodeId operand) {
      const bool is_private = std::cmp_equal(uses[operand], std::ranges::count(operands, operand));
      return program[operand].is_scalar() ||
             (index_of[operand] == index_of[first] && (is_private || !is_cheap(node.op)));
    };
    if (std::ranges::all_of(operands, follows)) index_of[id] = index_of[first];
  }
  return index_of;
}

}  // namespace

Program resolve_bind_assumptions(const Program& program, const InputSet& true_conditions) {
  const auto assumes = [](const Node& node) { return node.op == Op::AssumeAtBind; };
  return replace_nodes(program, assumes, [&](const Node& node, Value, Value quick, Value general) {
    const Node& condition = program[node.args[0]];
    return condition.op == Op::Input && true_conditions.contains(condition.input()) ? quick : general;
  });
}

InputSet sinkable_indices(const Program& program) {
  const std::vector<std::optional<NodeId>> index_of = gathering_indices(program);
  InputSet indices;
  for (NodeId id = 0; id < program.node_count(); ++id) {
    const std::optional<NodeId> index = index_of[id];
    if (index && program[id].op != Op::Gather) indices.insert(program[*index].input());
  }
  return indices;
}

Program sink_gathers(Program program, const InputSet& many_to_one) {
  if (many_to_one.empty()) return program;
  const std::vector<std::optional<NodeId>> index_of = gathering_indices(program);
  std::vector<Value> sources(program.nodes.size());
  Rewriter rewriter(program);
  rewriter.run([&](NodeId id) {
    const Node& node = program[id];
    const std::optional<NodeId> index = index_of[id];
    if (!index || !many_to_one.contains(program[*index].input())) return rewriter.copy(id);
    const auto source = [&](std::size_t k) {
      return k < info(node.op).arity && index_of[node.args[k]] ? sources[node.args[k]] : rewriter.operand(node, k);
    };
    sources[id] = node.op == Op::Gather ? rewriter.operand(node, 0) : apply(node.op, source(0), source(1), source(2));
    Graph& graph = rewriter.graph();
    const Value whole = broadcast(graph, sources[id], program.input_of(*index).extent);
    return make(graph, {.op = Op::Gather, .size = node.size}, whole, rewriter[*index]);
  });
  return rewriter.finish();
}

}  // namespace vecfuse::ir

#include "ir/specialise/choices.hpp"

#include "ir/passes/passes.hpp"
#include "ir/plan/schedule.hpp"

namespace vecfuse::ir {
namespace {

/// By size: whether something depends on the order of its rows.
std::vector<bool> ordered_sizes(const Program& program) {
  std::vector<bool> ordered(program.sizes.count());
  for (const Output& output : program.outputs) ordered[program[output.node].size] = true;
  for (const Node& node : program.nodes) {
    const bool is_data = node.op == Op::Input && !node.varies;
    if (!is_data && !is_row_work(node)) ordered[node.size] = true;
    for (std::size_t k = 0; k < info(node.op).arity; ++k) {
      if (needs_whole(program, node, k)) ordered[program[node.args[k]].size] = true;
    }
  }
  return ordered;
}

}  // namespace

Variant Choices::likeliest() const {
  Variant variant{.true_conditions = conditions, .many_to_one = sinkable, .changing = changing};
  for (const auto& [size, of_size] : reorderable) variant.strip_invariant.insert(of_size.begin(), of_size.end());
  return variant;
}

Choices list_choices(const Program& program, const InputSet& changing) {
  Choices choices;
  choices.changing = changing;
  for (const Node& node : program.nodes) {
    if (!node.is_scalar()) choices.row_counts.insert(node.size);
    choices.has_row_functions |= is_function(node.op) && !node.is_scalar() && !is_short(program.sizes[node.size]);
    if (node.op == Op::Gather || node.op == Op::ScatterAdd) choices.indices.insert(program[node.args[1]].input());
    // To put something else in place of a whole sum is one of the rewrites, which can be turned off.
    if (node.op != Op::AssumeAtBind || program[node.args[2]].op == Op::Sum) continue;
    const Node& condition = program[node.args[0]];
    if (condition.op == Op::Input && !condition.varies && !changing.contains(condition.input()))
      choices.conditions.insert(condition.input());
  }
  choices.sinkable = sinkable_indices(program);
  const std::vector<bool> ordered = ordered_sizes(program);
  for (const std::size_t index : choices.indices) {
    if (changing.contains(index)) continue;
    if (const SizeId rows = program.inputs[index].size; !ordered[rows]) choices.reorderable[rows].push_back(index);
  }
  return choices;
}

}  // namespace vecfuse::ir

#include "ir/vector/scan.hpp"

#include <algorithm>

#include "ir/vector/fold.hpp"

namespace vecfuse::ir {

ScanBuilder::ScanBuilder(Graph& graph, const Routine& routine, bool turns_round)
    : ScanBuilder(graph, routine.body.value().sizes[std::get<Scan>(routine.work).steps],
                  std::get<Scan>(routine.work).backwards != turns_round) {}

Value ScanBuilder::state(Value initial) {
  return states.emplace_back(State{declare_argument(*graph_, size_of(initial)), initial}).argument;
}

Value ScanBuilder::row(Value sequence, SizeId size) {
  const NodeId id = graph_->id(sequence);
  const Program& program = graph_->program();
  if (!is_real(program, id)) {
    const Value index = graph_->declare({"argument", Input::Role::Index, size, program.input_of(id).extent});
    return rows.emplace_back(Row{index, sequence}).argument;
  }
  if (program[id].op == Op::Broadcast) return broadcast(*graph_, graph_->value(program[id].args[0]), size);
  const auto known = std::ranges::find_if(
      rows, [&](const Row& row) { return identical(row.sequence, sequence) && size_of(row.argument) == size; });
  return known != rows.end() ? known->argument
                             : rows.emplace_back(Row{declare_argument(*graph_, size), sequence}).argument;
}

Value ScanBuilder::like_operand(const Routine& routine, std::size_t k, Value operand) {
  const Scan& scan = std::get<Scan>(routine.work);
  const Program& body = routine.body.value();
  if (k < scan.states) return state(operand);
  return k < scan.states + scan.sequences ? row(operand, size_id(*graph_, length_of(body, body.inputs[k].size)))
                                          : operand;
}

SizeId ScanBuilder::size_of_all(SizeId size) const { return graph_->size_id(steps_ * graph_->program().sizes[size]); }

Region ScanBuilder::region() const {
  Values arguments;
  for (const State& each : states) arguments.push_back(each.argument);
  for (const Row& each : rows) arguments.push_back(each.argument);
  return {*graph_, arguments};
}

ScanBuilder::Results ScanBuilder::finish(std::span<const Value> of_each_step) const {
  Graph& graph = *graph_;
  Values nexts;
  for (const State& each : states) nexts.push_back(broadcast(graph, each.next, size_of(each.argument)));
  Values stacked;  // Each once, and without the rows, whose histories are there already.
  const auto row_of = [&](Value value) {
    return std::ranges::find_if(rows, [&](const Row& each) { return identical(each.argument, value); });
  };
  const auto position_of = [&](Value value) {
    return std::ranges::find_if(stacked, [&](Value other) { return identical(value, other); });
  };
  for (const Value value : of_each_step)
    if (row_of(value) == rows.end() && position_of(value) == stacked.end())
      stacked.push_back(graph.value(graph.id(value)));

  // A state is kept if it is wanted, or if anything that is kept reads it.
  const Region inside = region();
  std::vector<NodeId> live;
  const auto is_live = [&](Value argument) { return std::ranges::binary_search(live, graph.id(argument)); };
  const auto is_kept = [&](const State& each) { return each.is_wanted || is_live(each.argument); };
  Values outputs;
  do {
    outputs.clear();
    for (std::size_t k = 0; k < states.size(); ++k)
      if (is_kept(states[k])) outputs.push_back(nexts[k]);
    outputs.insert(outputs.end(), stacked.begin(), stacked.end());
    live = inside.behind(outputs);
  } while (std::ranges::count_if(states, is_kept) + stacked.size() != outputs.size());

  Values arguments;
  Values operands;
  std::vector<Length> lengths;
  for (const State& each : states) {
    if (!is_kept(each)) continue;
    arguments.push_back(each.argument);
    operands.push_back(each.initial);
    lengths.push_back(length_of(graph.program(), size_of(each.argument)));
  }
  const std::size_t kept = arguments.size();
  for (const Row& each : rows) {
    if (!is_live(each.argument)) continue;
    arguments.push_back(each.argument);
    operands.push_back(each.sequence);
  }
  for (const Value value : stacked) lengths.emplace_back(steps_ * graph.program().sizes[size_of(value)]);

  Values results;
  if (!outputs.empty()) {
    Closure closure = close_over(graph, arguments, outputs);
    operands.insert(operands.end(), closure.captured.begin(), closure.captured.end());
    if (operands.empty()) operands.emplace_back(0);  // A call needs one.
    const Scan scan{closure.body.sizes.intern(steps_), kept, arguments.size() - kept, backwards_};
    results = call(graph, {"scan", std::move(lengths), scan, std::move(closure.body)}, operands);
  }
  Results sorted;
  auto next = results.begin();
  for (const State& each : states) sorted.lasts.push_back(is_kept(each) ? *next++ : Value());
  for (const Value value : of_each_step)
    sorted.histories.push_back(row_of(value) != rows.end() ? row_of(value)->sequence
                                                           : next[position_of(value) - stacked.begin()]);
  return sorted;
}

}  // namespace vecfuse::ir

// Forward mode is a scan of the body's jvp. Reverse mode is a scan of its vjp the other way round, which reads the
// states that were saved and computes each step again.

#include <algorithm>

#include "ir/autodiff/routines.hpp"
#include "ir/vector/fold.hpp"
#include "ir/vector/scan.hpp"

namespace vecfuse::ir {
namespace {

/// By input of the body. A state is active once any step can make it so.
std::vector<bool> active_inputs(const Scan& scan, const RoutineUse& use) {
  const Program& body = use.routine.body.value();
  std::vector<bool> inputs = use.is_active;
  for (std::vector<bool> before; before != inputs;) {
    before = inputs;
    const std::vector<bool> nodes = active_nodes(body, inputs);
    for (std::size_t k = 0; k < scan.states; ++k) inputs[k] = inputs[k] || nodes[body.outputs[k].node];
  }
  return inputs;
}

Values enter(ScanBuilder& builder, const RoutineUse& use) {
  Values arguments;
  for (std::size_t k = 0; k < use.operands.size(); ++k)
    arguments.push_back(builder.like_operand(use.routine, k, use.operands[k]));
  return arguments;
}

Value zeros_like(Graph& graph, Value value) { return broadcast(graph, 0, size_of(value)); }

}  // namespace

Linearised push_forward(const Scan& scan, const RoutineUse& use, const MaybeValues& tangents) {
  const std::vector<bool> active = active_inputs(scan, use);
  ScanBuilder builder(use.graph, use.routine);
  const Values arguments = enter(builder, use);
  MaybeValues seeds(arguments.size());
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    if (active[k])
      seeds[k] = builder.like_operand(use.routine, k, tangents[k].value_or(zeros_like(use.graph, use.operands[k])));
  }
  const Linearised step = inline_jvp(use, arguments, seeds);

  auto tangent_state = builder.states.begin() + static_cast<std::ptrdiff_t>(scan.states);
  for (std::size_t k = 0; k < scan.states; ++k) {
    builder.states[k].next = step.values[k];
    if (active[k]) tangent_state++->next = step.tangents[k].value_or(0);
  }
  Values stacked;
  for (std::size_t k = scan.states; k < step.values.size(); ++k) {
    stacked.push_back(step.values[k]);
    if (step.tangents[k]) stacked.push_back(step.tangents[k].value_or(0));
  }
  const auto [lasts, histories] = builder.finish(stacked);

  Linearised whole{{}, MaybeValues(step.values.size())};
  auto last_tangent = lasts.begin() + static_cast<std::ptrdiff_t>(scan.states);
  auto history = histories.begin();
  for (std::size_t k = 0; k < step.values.size(); ++k) {
    whole.values.push_back(k < scan.states ? lasts[k] : *history++);
    if (k < scan.states ? active[k] : step.tangents[k].has_value())
      whole.tangents[k] = k < scan.states ? *last_tangent++ : *history++;
  }
  return whole;
}

// The residuals are the histories of the states. Those that the way back does not read are dropped later.
Values with_residuals(const Scan& scan, const RoutineUse& use) {
  ScanBuilder builder(use.graph, use.routine);
  Values outputs = inline_body(use.graph, use.routine.body.value(), enter(builder, use));
  for (std::size_t k = 0; k < scan.states; ++k) outputs.push_back(builder.states[k].next = outputs[k]);
  auto [results, histories] = builder.finish(std::span(outputs).subspan(scan.states));
  results.insert(results.end(), histories.begin(), histories.end());
  return results;
}

MaybeValues pull_back(const Scan& scan, const RoutineUse& use, const Values& results, const MaybeValues& cotangents) {
  Graph& graph = use.graph;
  const Program& body = use.routine.body.value();
  const std::vector<bool> active = active_inputs(scan, use);
  ScanBuilder builder(graph, use.routine, true);

  Values arguments;
  for (std::size_t k = 0; k < use.operands.size(); ++k) {
    const Value operand = use.operands[k];
    if (k >= scan.states) {
      arguments.push_back(builder.like_operand(use.routine, k, operand));
      continue;
    }
    // The state before each step. The scan writes its history straight into this concatenation.
    const Value history = results[cotangents.size() + k];
    const Value all = join(graph, scan.backwards ? std::array{history, operand} : std::array{operand, history});
    const Size offset = scan.backwards ? graph.program().sizes[size_of(operand)] : 0;
    arguments.push_back(builder.row(slice_at(all, offset, size_of(history)), size_of(operand)));
  }
  MaybeValues seeds(cotangents.size());
  for (std::size_t k = 0; k < seeds.size(); ++k) {
    if (k < scan.states && active[k]) seeds[k] = builder.state(cotangents[k].value_or(zeros_like(graph, arguments[k])));
    if (k >= scan.states && cotangents[k])
      seeds[k] =
          builder.row(cotangents[k].value_or(0), size_id(graph, length_of(body, body[body.outputs[k].node].size)));
  }
  const MaybeValues of_step = inline_vjp(use, arguments, active, seeds);

  const auto is_sequence = [&](std::size_t k) { return k >= scan.states && k < scan.states + scan.sequences; };
  const auto has_adjoint = [&](std::size_t k) { return k < scan.states ? active[k] : of_step[k].has_value(); };
  Values stacked;
  for (std::size_t k = 0, state = 0; k < arguments.size(); ++k) {
    if (!has_adjoint(k)) continue;
    const Value adjoint = of_step[k].value_or(0);
    if (k < scan.states) {
      builder.states[state++].next = adjoint;
    } else if (is_sequence(k)) {
      stacked.push_back(adjoint);
    } else {
      const Value total = builder.state(zeros_like(graph, arguments[k]));
      builder.states.back().next = total + adjoint;
    }
  }
  const auto [lasts, histories] = builder.finish(stacked);

  MaybeValues adjoints(arguments.size());
  auto last = lasts.begin();
  auto history = histories.begin();
  for (std::size_t k = 0; k < arguments.size(); ++k)
    if (has_adjoint(k)) adjoints[k] = is_sequence(k) ? *history++ : *last++;
  return adjoints;
}

}  // namespace vecfuse::ir

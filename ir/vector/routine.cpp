#include "ir/vector/routine.hpp"

#include <algorithm>

#include "ir/vector/fold.hpp"

namespace vecfuse::ir {
namespace {

template <class Work>
bool have_equal(const Routine& a, const Routine& b) {
  return std::holds_alternative<Work>(a.work) && std::holds_alternative<Work>(b.work) &&
         std::get<Work>(a.work) == std::get<Work>(b.work);
}

/// Equal routines have one number, so that equal calls are one node.
std::size_t number_of(Signature& signature, Routine routine) {
  auto& routines = signature.routines;
  const auto known = std::ranges::find_if(routines, [&](const auto& other) {
    return (have_equal<Dense>(routine, *other) || have_equal<HostCall>(routine, *other)) &&
           routine.results == other->results;
  });
  if (known != routines.end()) return static_cast<std::size_t>(known - routines.begin());
  routines.push_back(std::make_shared<const Routine>(std::move(routine)));
  return routines.size() - 1;
}

}  // namespace

Values call(Graph& graph, Routine routine, std::span<const Value> operands) {
  const SizeId empty = graph.size_id(0);
  Value list = operands.front();
  for (const Value operand : operands.subspan(1)) list = make(graph, {.op = Op::Pair, .size = empty}, list, operand);
  const std::vector<Length> lengths = routine.results;
  const Value external =
      make(graph, {.op = Op::External, .size = empty, .payload = number_of(graph.program(), std::move(routine))}, list);
  Values results;
  for (const Length& length : lengths)
    results.push_back(
        make(graph, {.op = Op::Result, .size = size_id(graph, length), .payload = results.size()}, external));
  return results;
}

std::vector<NodeId> operands_of(const Program& program, const Node& node) {
  std::vector<NodeId> operands;
  NodeId list = node.args[0];
  for (; program[list].op == Op::Pair; list = program[list].args[0]) operands.push_back(program[list].args[1]);
  operands.push_back(list);
  std::ranges::reverse(operands);
  return operands;
}

SizeId size_id(Graph& graph, const Length& length) { return length ? graph.size_id(*length) : kScalar; }

Length length_of(const Signature& signature, SizeId size) {
  return size == kScalar ? Length() : Length(signature.sizes[size]);
}

Program map_bodies(Program program, const std::function<Program(const Routine&, const Node&)>& change) {
  if (program.routines.empty()) return program;
  for (Node& node : program.nodes) {
    if (node.op != Op::External || !routine_of(program, node).body) continue;
    const Routine& old = routine_of(program, node);
    Program body = change(old, node);
    body.inputs.resize(old.body.value().inputs.size());  // Without the arguments that its own routines were written on.
    node.payload = number_of(program, {old.name, old.results, old.work, std::move(body)});
  }
  return program;
}

Program in_bodies_too(Program program, const std::function<Program(Program)>& pass) {
  return pass(map_bodies(std::move(program), [&](const Routine& routine, const Node&) {
    return in_bodies_too(routine.body.value(), pass);
  }));
}

}  // namespace vecfuse::ir

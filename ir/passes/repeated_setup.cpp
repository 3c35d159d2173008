#include "ir/passes/repeated_setup.hpp"

#include <algorithm>

#include "ir/passes/passes.hpp"
#include "ir/vector/rewrite.hpp"

namespace vecfuse::ir {
namespace {

/// The program with its inputs declared anew, and without the copies that planning adds.
Program redeclared(Program program, std::vector<Input> inputs) {
  program.inputs = std::move(inputs);
  Rewriter rewriter(program);
  rewriter.run(
      [&](NodeId id) { return program[id].op == Op::Copy ? rewriter[program[id].args[0]] : rewriter.copy(id); });
  return rewriter.finish();
}

/// The passes that speed up a call leave work on data alone, so they are told that the data are parameters.
Program optimised(Program program, const Target& target) {
  const std::vector<Input> declared = program.inputs;
  std::vector<Input> varying = declared;
  for (Input& input : varying) {
    if (input.role == Input::Role::Data || input.role == Input::Role::Derived) input.role = Input::Role::Param;
  }
  // A value that decides an answer may meet the same function of data that stays, which the C library computed.
  for (Node& node : program.nodes) {
    if (node.calls_for_each_row() && node.exactness >= Exactness::Rounding) node.exactness = Exactness::Library;
  }
  program = redeclared(std::move(program), std::move(varying));
  if (target.legalise) program = target.legalise(program);
  if (target.contract) program = contract(program, target.fuse);
  return redeclared(std::move(program), declared);
}

}  // namespace

std::vector<std::size_t> outputs_reading(const Program& program, const InputSet& inputs) {
  std::vector<bool> reads(program.nodes.size());
  for (NodeId id = 0; id < program.node_count(); ++id) {
    const Node& node = program[id];
    reads[id] = node.op == Op::Input ? inputs.contains(node.input())
                                     : std::ranges::any_of(node.operands(), [&](NodeId used) { return reads[used]; });
  }
  std::vector<std::size_t> outputs;
  for (std::size_t k = 0; k < program.outputs.size(); ++k) {
    if (reads[program.outputs[k].node]) outputs.push_back(k);
  }
  return outputs;
}

Plan plan_repeated_setup(const Plan& setup, std::span<const std::size_t> outputs, const Target& target) {
  Program program = setup.program;
  program.outputs.clear();
  for (const std::size_t k : outputs) program.outputs.push_back(setup.program.outputs[k]);
  program = target.fuse ? optimised(std::move(program), target) : redeclared(std::move(program), setup.program.inputs);
  if (target.selects_instructions) program = select_instructions(std::move(program));
  return make_plan(program, target.fuse);
}

}  // namespace vecfuse::ir

#include "ir/lower.hpp"

#include "ir/passes.hpp"
#include "ir/split.hpp"

namespace vecfuse::ir {
namespace {

Program differentiate(const Program& program, Mode mode) {
  switch (mode) {
    case Mode::Value: break;
    case Mode::Gradient: return gradient(program);
    case Mode::Jvp: return jvp(program);
    case Mode::Vjp: return vjp(program);
    // Factors that are left in the sums would each be differentiated in every row.
    case Mode::Hvp: return only_output(jvp(factor_sums(only_output(gradient(program), 1))), 1);
  }
  return program;
}

}  // namespace

Program only_output(Program program, std::size_t output) {
  program.outputs = {program.outputs[output]};
  return without_dead_code(std::move(program));
}

Plan lower_setup(const Program& setup, const std::string& split) {
  return make_split_plan(expand_compounds(setup), split, false);
}

Lowered lower(const Program& program, Mode mode, std::size_t output, const Target& target, const Variant& variant) {
  const auto done = [&](std::string_view pass, Program result) {
    if (target.after_pass) target.after_pass(pass, result);
    return result;
  };
  Program lowered = done("only_output", only_output(program, output));
  lowered = done("take_shortcuts", take_shortcuts(std::move(lowered), variant.holding));
  lowered = done("sink_gathers", sink_gathers(std::move(lowered), variant.repeating));
  lowered = done("differentiate", differentiate(lowered, mode));
  lowered = done("factor_sums", factor_sums(lowered));
  if (target.log_products) lowered = done("split_log_sums", split_log_sums(lowered));
  lowered = done("expand_compounds", expand_compounds(lowered));
  if (target.legalise) lowered = done("legalise", target.legalise(lowered));
  if (target.contract) lowered = done("contract", contract(lowered, target.reciprocals));
  // Differentiation and factoring leave a little new work on data alone, such as a density's summed constants.
  Hoisted hoisted = hoist_data_work(lowered);
  lowered = done("hoist_data_work", std::move(hoisted.rest));
  Lowered plans{lower_setup(hoisted.setup, target.split), make_split_plan(lowered, target.split, target.fuse)};
  plans.call.variant = variant;
  for (Round& round : plans.call.rounds) round.plan.variant = variant;
  return plans;
}

}  // namespace vecfuse::ir

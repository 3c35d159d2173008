#include "ir/lower.hpp"

#include "ir/passes.hpp"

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

Plan lower_setup(const Program& setup) { return make_plan(expand_compounds(setup), false); }

Lowered lower(const Program& program, Mode mode, std::size_t output, const Target& target, const Variant& variant) {
  Program lowered = take_shortcuts(only_output(program, output), variant.holding);
  lowered = sink_gathers(std::move(lowered), variant.repeating);
  lowered = differentiate(lowered, mode);
  lowered = factor_sums(lowered);
  if (target.log_products) lowered = split_log_sums(lowered);
  lowered = expand_compounds(lowered);
  if (target.legalise) lowered = target.legalise(lowered);
  if (target.contract) lowered = contract(lowered, target.reciprocals);
  // Differentiation and factoring leave a little new work on data alone, such as a density's summed constants.
  const Hoisted hoisted = hoist_data_work(lowered);
  Lowered plans{lower_setup(hoisted.setup), make_plan(hoisted.rest, target.fuse)};
  plans.call.variant = variant;
  return plans;
}

}  // namespace vecfuse::ir

#include "ir/passes/pipeline.hpp"

#include "ir/passes/passes.hpp"
#include "ir/plan/split.hpp"

namespace vecfuse::ir {
namespace {

Program differentiate(Program program, Mode mode, Speculation speculation) {
  // An assumption about the value would be dropped with it.
  const bool keeps_value = mode == Mode::Gradient || mode == Mode::Jvp;
  if (mode != Mode::Value)
    program =
        state_slopes_at_zero_weights(std::move(program), keeps_value ? speculation : Speculation(), mode == Mode::Hvp);
  switch (mode) {
    case Mode::Value: break;
    case Mode::Gradient: return gradient(program, speculation);
    case Mode::Jvp: return jvp(program, speculation);
    case Mode::Vjp: return vjp(program, speculation);
    case Mode::Hvp: {
      // Factors that are left in the sums would each be differentiated in every row.
      const Program first = factor_sums(only_output(gradient(program, speculation), 1), speculation);
      return only_output(jvp(first, speculation), 1);
    }
  }
  return program;
}

/// The program as written and its derivatives, with every guard. It reads the same inputs and needs no setup.
Plan plain_plan(const Program& source, Mode mode, const std::string& split) {
  return make_split_plan(expand_compounds(factor_sums(differentiate(source, mode, {}))), split, true);
}

}  // namespace

Program only_output(Program program, std::size_t output) {
  program.outputs = {program.outputs[output]};
  return without_dead_code(std::move(program));
}

Plan plan_setup(const Program& setup, const std::string& split) {
  return make_split_plan(call_library(expand_compounds(setup)), split, false);
}

EntryPlans plan_entry(const Program& program, Mode mode, std::size_t output, const Target& target,
                      const Variant& variant) {
  const auto done = [&](std::string_view pass, Program result) {
    if (target.after_pass) target.after_pass(pass, result);
    return result;
  };
  const Speculation speculation{.moves_factors = target.speculates,
                                .shares_divisions = target.speculates && target.fuse,
                                .finite_values = target.speculates && !variant.infinite_data};
  Program source = done("only_output", only_output(program, output));
  source = done("resolve_bind_assumptions", resolve_bind_assumptions(std::move(source), variant.true_conditions));
  source = done("mark_exact_work", mark_exact_work(std::move(source)));
  Program lowered = done("sink_gathers", sink_gathers(source, variant.many_to_one));
  lowered = done("differentiate", differentiate(std::move(lowered), mode, speculation));
  lowered = done("factor_sums", factor_sums(lowered, speculation));
  if (target.reciprocals) lowered = done("use_reciprocals", use_reciprocals(std::move(lowered)));
  const std::size_t results = lowered.outputs.size();
  lowered = done("collect_assumptions", collect_assumptions(std::move(lowered), target.fuse));
  if (target.log_products) lowered = done("split_log_sums", split_log_sums(lowered));
  lowered = done("expand_compounds", expand_compounds(lowered));
  if (target.speculates) lowered = done("call_library", call_library(std::move(lowered)));
  if (target.legalise) lowered = done("legalise", target.legalise(lowered));
  if (target.contract) lowered = done("contract", contract(lowered, target.fuse));
  // Differentiation and factoring leave a little new work on data alone, such as a density's summed constants.
  Hoisted hoisted = hoist_data_work(lowered);
  lowered = done("hoist_data_work", std::move(hoisted.rest));

  std::shared_ptr<const Plan> fallback;
  if (lowered.outputs.size() > results) {
    // Plans add sizes. Handing them on lets one table serve both.
    source.sizes = lowered.sizes;
    fallback = std::make_shared<const Plan>(plain_plan(source, mode, target.split));
    lowered.sizes = fallback->program.sizes;
  }
  EntryPlans plans{plan_setup(hoisted.setup, target.split), make_split_plan(lowered, target.split, target.fuse)};
  plans.call.fallback = std::move(fallback);
  plans.call.variant = variant;
  for (Round& round : plans.call.rounds) round.plan.variant = variant;
  return plans;
}

}  // namespace vecfuse::ir

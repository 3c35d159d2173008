#include "ir/passes/pipeline.hpp"

#include <cstdlib>

#include "ir/passes/passes.hpp"
#include "ir/plan/split.hpp"
#include "ir/vector/routine.hpp"

namespace vecfuse::ir {
namespace {

/// Plans are always verified. Doing so after every pass would add a tenth to a compile for `loops`, so that waits to be
/// asked for, as all tests do.
void verify_if_asked(const Program& program, std::string_view pass) {
  static const bool is_asked = std::getenv("VECFUSE_VERIFY_EACH") != nullptr;
  if (is_asked) verify(program, pass);
}

/// A program on its way through passes. After each, it is shown to the target if there is one.
struct Pipeline {
  Program program;
  const Target* target = nullptr;

  template <class Pass, class... Arguments>
  void run(std::string_view name, const Pass& pass, const Arguments&... arguments) {
    program = pass(std::move(program), arguments...);
    verify_if_asked(program, name);
    if (target != nullptr && target->after_pass) target->after_pass(name, program);
  }

  /// The same for a pass that suits the bodies of routines too.
  template <class Pass, class... Arguments>
  void run_deep(std::string_view name, const Pass& pass, const Arguments&... arguments) {
    run(name, in_bodies_too, [&](Program&& each) { return pass(std::move(each), arguments...); });
  }

  /// What only the slopes of a scan's body read is dead once they are expanded.
  void expand() {
    run_deep("expand_compounds", expand_compounds);
    if (!program.routines.empty()) run("prune_scans", prune_scans);
  }
};

Program differentiate(Program program, Mode mode, Speculation speculation) {
  if (mode == Mode::Value) return program;
  // An assumption about the value would be dropped with it.
  const bool keeps_value = mode == Mode::Gradient || mode == Mode::Jvp;
  Pipeline passes{std::move(program)};
  passes.program = map_bodies(std::move(passes.program), [&](const Routine& routine, const Node&) {
    return in_bodies_too(routine.body.value(), [&](Program body) {
      return state_slopes_at_zero_weights(std::move(body), {}, mode == Mode::Hvp);
    });
  });
  passes.run("state_slopes_at_zero_weights", state_slopes_at_zero_weights, keeps_value ? speculation : Speculation(),
             mode == Mode::Hvp);
  if (mode == Mode::Jvp) return jvp(passes.program, speculation);
  if (mode == Mode::Vjp) return vjp(passes.program, speculation);
  if (mode == Mode::Gradient) return gradient(passes.program, speculation);
  passes.run("gradient", gradient, speculation);
  passes.run("only_output", only_output, 1U);
  // Factors that are left in the sums would each be differentiated in every row.
  passes.run("factor_sums", factor_sums, speculation);
  passes.run("jvp", jvp, speculation);
  return only_output(std::move(passes.program), 1);
}

/// Instructions are selected for each round of a split apart, since a node with two uses may have only one there.
Plan plan_for(const Program& program, const Target& target) {
  return make_split_plan(program, target.split, [&](const Program& part) {
    if (!target.selects_instructions) return make_plan(part, target.fuse);
    Pipeline passes{part};
    passes.run_deep("select_instructions", select_instructions);
    return make_plan(passes.program, target.fuse);
  });
}

/// The program as written and its derivatives, with every guard. It reads the same inputs and needs no setup.
Plan plan_fallback(Program source, Mode mode, const std::string& split) {
  Pipeline passes{std::move(source)};
  passes.run("differentiate", differentiate, mode, Speculation());
  passes.run("factor_sums", factor_sums, Speculation());
  passes.expand();
  return plan_for(passes.program, {.split = split});
}

}  // namespace

Program only_output(Program program, std::size_t output) {
  program.outputs = {program.outputs[output]};
  return without_dead_code(std::move(program));
}

Plan plan_setup(const Program& setup, const std::string& split) {
  verify_if_asked(setup, "hoist_data_work");
  Pipeline passes{setup};
  passes.expand();
  passes.run_deep("call_library", call_library);
  return plan_for(passes.program, {.fuse = false, .split = split});
}

EntryPlans plan_entry(const Program& program, Mode mode, std::size_t output, const Target& target,
                      const Variant& variant, const Program* original) {
  const Speculation speculation{.moves_factors = target.speculates,
                                .shares_divisions = target.speculates && target.fuse,
                                .finite_values = target.speculates && !variant.infinite_data};
  Program setup;
  const auto hoist = [&setup](const Program& whole) {
    Hoisted hoisted = hoist_data_work(whole);
    setup = std::move(hoisted.setup);
    return std::move(hoisted.rest);
  };

  verify_if_asked(program, "hoist_data_work");
  Pipeline passes{program, &target};
  passes.run("only_output", only_output, output);
  passes.run("resolve_bind_assumptions", resolve_bind_assumptions, variant.true_conditions);
  passes.run("mark_exact_work", mark_exact_work);
  Program source = original == nullptr ? passes.program
                                       : mark_exact_work(resolve_bind_assumptions(*original, variant.true_conditions));
  passes.run("sink_gathers", sink_gathers, variant.many_to_one);
  passes.run("differentiate", differentiate, mode, speculation);
  passes.run("factor_sums", factor_sums, speculation);
  if (target.reciprocals) passes.run("use_reciprocals", use_reciprocals);
  const std::size_t results = passes.program.outputs.size();
  passes.run("collect_assumptions", collect_assumptions, target.fuse);
  if (target.selects_instructions) passes.run("split_log_sums", split_log_sums);
  passes.expand();
  if (target.speculates) passes.run_deep("call_library", call_library);
  if (target.legalise) passes.run_deep("legalise", target.legalise);
  if (target.contract) passes.run_deep("contract", contract, target.fuse);
  // Differentiation and factoring leave a little new work on data alone, such as a density's summed constants.
  passes.run("hoist_data_work", hoist);
  Program& lowered = passes.program;

  std::shared_ptr<const Plan> fallback;
  if (lowered.outputs.size() > results) {
    // Plans add sizes. Handing them on lets one table serve both.
    source.sizes = lowered.sizes;
    fallback = std::make_shared<const Plan>(plan_fallback(std::move(source), mode, target.split));
    lowered.sizes = fallback->program.sizes;
  }
  EntryPlans plans{plan_setup(setup, target.split), plan_for(lowered, target)};
  plans.call.fallback = std::move(fallback);
  plans.call.variant = variant;
  for (Round& round : plans.call.rounds) round.plan.variant = variant;
  return plans;
}

}  // namespace vecfuse::ir

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "api/replace/changing_inputs.hpp"
#include "api/state.hpp"
#include "api/strategies.hpp"
#include "io/text/errors.hpp"
#include "io/text/words.hpp"
#include "ir/lower/program.hpp"
#include "ir/passes/passes.hpp"
#include "ir/passes/pipeline.hpp"
#include "ir/plan/summary.hpp"
#include "ir/specialise/choices.hpp"
#include "stats/constraints.hpp"
#include "vecfuse/diagnose.hpp"

#ifdef VECFUSE_JIT
#include "jit/backend.hpp"
#endif
#ifdef VECFUSE_OPENCL
#include "opencl-backend/backend.hpp"
#endif

namespace vecfuse {
namespace {

constexpr std::array<std::string_view, 7> kForms{"stages", "ir", "gradient", "plan", "llvm", "asm", "opencl"};

using Clock = std::chrono::steady_clock;

/// One entry point, taken through the same steps as in Compiled.
class Explainer {
 public:
  Explainer(const array::Graph& graph, const ir::Program& source, Mode mode, std::size_t output, Options options)
      : graph_(graph), source_(source), mode_(mode), output_(output), options_(std::move(options)) {}

  /// Has `lower` take what a model with this data would.
  void bind(const Program& program, const Data& data, Strategy strategy) {
    Options options = options_;
    options.strategy = strategy;
    if (strategy == Strategy::OpenCl) {
      // The same choices, with no need of a device.
      options = {.strategy = Strategy::Loops,
                 .rewrite_data = options.rewrite_data && options.precision == Precision::F64,
                 .jacobian = options.jacobian};
    }
    const os::ForkGuard guard;
    model_.emplace(std::make_shared<const api::CompiledProgram>(program, options), data, Ranks());
    chosen_.emplace(model_->specialise(mode_, output_));
  }

  std::string derivative() const {
    std::string text;
    ir::Target target{.speculates = false};
    target.after_pass = [&](std::string_view pass, const ir::Program& program) {
      if (pass == "differentiate") text = ir::to_string(program);
    };
    ir::plan_entry(source_, mode_, output_, target);
    return text;
  }

  ir::EntryPlans lower(ir::Target target) {
    start_ = Clock::now();
    hoisted_ = ir::hoist_data_work(source_);
    note("hoist_data_work", hoisted_.rest.nodes.size());
    target.after_pass = [this, own = target.after_pass](std::string_view pass, const ir::Program& program) {
      if (own) own(pass, program);
      note(pass, program.nodes.size());
    };
    const ir::Program alone = ir::only_output(hoisted_.rest, output_);
    if (chosen_ && chosen_->data.rewritten)
      return ir::plan_entry(*chosen_->data.rewritten, mode_, 0, target, chosen_->variant, &alone);
    const ir::Choices choices =
        target.host ? ir::list_choices(alone, api::changing_inputs(graph_, hoisted_, options_)) : ir::Choices();
    return ir::plan_entry(alone, mode_, 0, target, chosen_ ? chosen_->variant : choices.likeliest());
  }

  std::string stages(Strategy strategy, const ir::Backend& backend) {
    const auto [setup, call] = lower(backend.target());
    note("make_plan", call.program.nodes.size());
    backend.compile(call);
    note(fmt::format("compile for {}", to_string(strategy)), call.program.nodes.size());

    ir::Program users = call.program;  // Of what the first hoisting gives.
    users.nodes.insert(users.nodes.end(), setup.program.nodes.begin(), setup.program.nodes.end());
    const std::string at_bind = ir::summarise_setup(hoisted_.setup, users) + ir::summarise_setup(setup.program, users);
    return fmt::format("{}{}the {} of {}, on {}\n\n{}once for each data set\n{}\neach call\n{}\n{}", source_.source,
                       source_.source.empty() ? "" : ": ", io::mode_name(mode_), source_.outputs[output_].name,
                       to_string(strategy), rewrites(), at_bind.empty() ? "  nothing\n" : at_bind,
                       ir::summarise_stages(call), times_);
  }

 private:
  std::string rewrites() const {
    if (!chosen_) return "";
    const std::vector<std::string>& notes = chosen_->data.notes;
    if (!chosen_->data.rewritten) return "rewrites of this data\n  none\n\n";
    return fmt::format("rewrites of this data\n  {}\n\n", fmt::join(notes, "\n  "));
  }

  /// Adds to the table the time since the last pass ended.
  void note(std::string_view pass, std::size_t nodes) {
    const std::chrono::duration<double, std::milli> time = Clock::now() - start_;
    times_ += fmt::format("  {:<26}{:>10.3f}{:>9}\n", pass, time.count(), nodes);
    start_ = Clock::now();
  }

  const array::Graph& graph_;
  const ir::Program& source_;
  Mode mode_;
  std::size_t output_;
  Options options_;
  std::optional<api::ModelState> model_;
  std::optional<api::Specialisation> chosen_;
  ir::Hoisted hoisted_;
  std::string times_ = fmt::format("{:<28}{:>10}{:>9}\n", "passes", "ms", "nodes");
  Clock::time_point start_;
};

Strategy strategy_for(Explanation form, const Options& options) {
  if (form < Explanation::Llvm) return options.strategy.value_or(api::default_strategy());
  const Strategy needed = form == Explanation::OpenCl ? Strategy::OpenCl : Strategy::Jit;
  if (options.strategy.value_or(needed) == needed) return needed;
  throw usage_error("the form '{}' belongs to the strategy '{}', not '{}'", kForms.at(static_cast<std::size_t>(form)),
                    to_string(needed), to_string(*options.strategy));
}

std::string explain_entry(const Program& program, const Data* data, Explanation form, const Options& options,
                          std::optional<Mode> mode, std::string_view output) {
  const auto lowered = data != nullptr ? api::lowered_for(program, *data, options)
                                       : ir::ProgramAccess::lowered(program, api::lowering_options(options));
  const ir::Program& source = lowered->program;
  const auto chosen =
      output.empty() ? source.outputs.begin() : std::ranges::find(source.outputs, output, &ir::Output::name);
  if (chosen == source.outputs.end()) throw usage_error("the program has no output '{}'", output);
  if (source[chosen->node].is_scalar()) {
    mode = mode.value_or(Mode::Gradient);
  } else if (mode == Mode::Gradient || mode == Mode::Hvp) {
    throw usage_error("a gradient needs a scalar, but '{}' is a vector", chosen->name);
  } else {
    mode = mode.value_or(form == Explanation::Gradient ? Mode::Vjp : Mode::Value);
  }
  if (form == Explanation::Ir) return ir::to_string(source);

  Explainer explainer(ir::ProgramAccess::graph(program), source, *mode,
                      static_cast<std::size_t>(chosen - source.outputs.begin()), options);
  if (form == Explanation::Gradient) return explainer.derivative();
  const Strategy strategy = strategy_for(form, options);
  if (data != nullptr) explainer.bind(program, *data, strategy);
#ifdef VECFUSE_OPENCL
  if (form == Explanation::OpenCl)
    return opencl::kernel_text(options, [&](const ir::Target& target) { return explainer.lower(target).call; });
#endif
  const std::unique_ptr<ir::Backend> backend = api::make_backend(strategy, options);
  if (form == Explanation::Stages) return explainer.stages(strategy, *backend);
  const ir::Plan plan = explainer.lower(backend->target()).call;
#ifdef VECFUSE_JIT
  if (form == Explanation::Llvm) return jit::llvm_text(plan, options.max_vector_bits);
  if (form == Explanation::Assembly) return jit::assembly(plan, options.max_vector_bits);
#endif
  return ir::to_string(plan);
}

}  // namespace

std::map<std::string, std::string> constraints_of(const Program& program) {
  std::map<std::string, std::string> names;
  for (const auto& [input, constrained] : ir::ProgramAccess::graph(program).constraints)
    names[constrained.declared.name] =
        constrained.kind == Constraint::Kind::None ? "bounds" : stats::to_string(constrained.kind);
  return names;
}

Explanation parse_explanation(std::string_view name) {
  const auto* const found = std::ranges::find(kForms, name);
  if (found != kForms.end()) return static_cast<Explanation>(found - kForms.begin());
  throw usage_error("unknown form '{}': the forms are {}", name, fmt::join(kForms, ", "));
}

std::string explain(const Program& program, Explanation form, const Options& options, std::optional<Mode> mode,
                    std::string_view output) {
  return explain_entry(program, nullptr, form, options, mode, output);
}

std::string explain(const Program& program, const Data& data, Explanation form, const Options& options,
                    std::optional<Mode> mode, std::string_view output) {
  return explain_entry(program, &data, form, options, mode, output);
}

}  // namespace vecfuse

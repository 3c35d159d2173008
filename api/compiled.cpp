#include <algorithm>

#include "api/replace/changing_inputs.hpp"
#include "api/state.hpp"
#include "api/strategies.hpp"
#include "io/text/errors.hpp"
#include "ir/lower/program.hpp"
#include "ir/passes/passes.hpp"
#include "ir/plan/split.hpp"
#include "ir/vector/dependences.hpp"
#include "os/fork_guard.hpp"

namespace vecfuse {
namespace api {

CompiledState::CompiledState(const ir::Program& source, std::shared_ptr<const array::Graph> graph,
                             const Options& options)
    : graph_(std::move(graph)),
      options_(options),
      strategy_(options.strategy.value_or(default_strategy())),
      backend_(make_backend(strategy_, options)),
      target_(backend_->target()),
      entries_(source.outputs.size() * kModeCount) {
  target_.split = options.split;
  if (!options.split.empty()) ir::require_splittable(source, options.split);
  ir::Hoisted hoisted = ir::hoist_data_work(source);
  changing_ = changing_inputs(hoisted, options);
  program_ = std::move(hoisted.rest);
  setup_ = ir::plan_setup(hoisted.setup, options.split);
}

// With very many outputs, a pass over the whole program for each would take quadratic time.
ir::Program CompiledState::output_alone(std::size_t output) const {
  if (program_.outputs.size() == 1) return program_;
  ir::Program alone{program_, ir::extract_nodes(program_, program_.outputs[output].node), {}};
  alone.outputs.push_back({program_.outputs[output].name, alone.node_count() - 1});
  return alone;
}

// Ranks would have to make the same choices from different rows. A factor's range and accuracy are those of doubles.
bool CompiledState::may_rewrite(std::size_t output) const {
  return options_.rewrite_data && strategy_ != Strategy::Arena && options_.split.empty() &&
         options_.precision == Precision::F64 && program_[program_.outputs[output].node].is_scalar();
}

void CompiledState::require_entry(Mode mode, std::size_t output) const {
  if (output >= program_.outputs.size())
    throw usage_error("there is no output {}: the program has {}", output, program_.outputs.size());
  const auto& [name, node] = program_.outputs[output];
  if ((mode == Mode::Gradient || mode == Mode::Hvp) && !program_[node].is_scalar()) {
    throw usage_error("a gradient needs a scalar objective, but '{}' is a vector of size {}", name,
                      program_.sizes[program_[node].size].to_string());
  }
}

ir::Choices CompiledState::choices(Mode mode, std::size_t output) const {
  require_entry(mode, output);
  return target_.host ? ir::list_choices(output_alone(output), changing_) : ir::Choices{};
}

EntryPoint& CompiledState::planned(Mode mode, std::size_t output, const ir::Variant& variant,
                                   const std::shared_ptr<const ir::Program>& rewritten) const {
  auto& variants = entries_[entry_number(mode, output)];
  for (const auto& known : variants) {
    const bool is_same =
        known->rewritten && rewritten ? ir::same_program(*known->rewritten, *rewritten) : known->rewritten == rewritten;
    if (is_same && known->plans.call.variant == variant) return *known;
  }
  const ir::Program alone = output_alone(output);
  ir::EntryPlans plans = rewritten ? ir::plan_entry(*rewritten, mode, 0, target_, variant, &alone)
                                   : ir::plan_entry(alone, mode, 0, target_, variant);
  return *variants.emplace_back(std::make_unique<EntryPoint>(EntryPoint{std::move(plans), rewritten, nullptr}));
}

const EntryPoint& CompiledState::entry(Mode mode, std::size_t output, const ir::Variant& variant,
                                       const std::shared_ptr<const ir::Program>& rewritten) const {
  const os::ForkSafeLock lock(mutex_);
  EntryPoint& entry = planned(mode, output, variant, rewritten);
  if (!entry.code) entry.code = std::make_unique<EntryCode>(*backend_, entry.plans.call);
  return entry;
}

const ir::EntryPlans& CompiledState::plans(Mode mode, std::size_t output, const ir::Variant& variant,
                                           const std::shared_ptr<const ir::Program>& rewritten) const {
  const os::ForkSafeLock lock(mutex_);
  return planned(mode, output, variant, rewritten).plans;
}

void CompiledState::prepare(Mode mode, std::size_t output) const {
  entry(mode, output, choices(mode, output).likeliest());
  const os::ForkSafeLock lock(mutex_);
  prepared_.emplace(mode, output);
}

std::set<std::pair<Mode, std::size_t>> CompiledState::prepared() const {
  const os::ForkSafeLock lock(mutex_);
  return prepared_;
}

}  // namespace api

Compiled::Compiled(const Program& program, const Options& options) {
  const os::ForkGuard guard;  // LLVM and the OpenCL drivers set themselves up here.
  state_ = std::make_shared<const api::CompiledState>(ir::ProgramAccess::body(program),
                                                      ir::ProgramAccess::graph(program), options);
}

void Compiled::prepare(Mode mode, std::size_t output) const { state_->prepare(mode, output); }

void Compiled::prepare_all() const {
  const ir::Program& program = state_->program();
  for (std::size_t output = 0; output < program.outputs.size(); ++output) {
    for (const Mode mode : {Mode::Value, Mode::Jvp, Mode::Vjp}) prepare(mode, output);
  }
  if (program[program.outputs.front().node].is_scalar()) {
    for (const Mode mode : {Mode::Gradient, Mode::Hvp}) prepare(mode, 0);
  }
}

Model Compiled::bind(const Data& data) const { return bind(data, {}); }

Model Compiled::bind(const Data& data, const Ranks& ranks) const {
  api::require_alike(ranks, state_->program(), state_->setup(), state_->strategy(), state_->options());
  return Model(std::make_shared<const api::ModelState>(state_, data, ranks));
}

}  // namespace vecfuse

#include <algorithm>
#include <queue>

#include "api/replace/changing_inputs.hpp"
#include "api/state.hpp"
#include "api/strategies.hpp"
#include "io/text/errors.hpp"
#include "ir/lower/program.hpp"
#include "ir/passes/passes.hpp"
#include "ir/plan/split.hpp"
#include "os/fork_guard.hpp"

namespace vecfuse {
namespace api {
namespace {

/// In order.
std::vector<ir::NodeId> nodes_behind(const ir::Program& program, ir::NodeId last) {
  std::vector<ir::NodeId> nodes;
  std::priority_queue<ir::NodeId> waiting;
  for (waiting.push(last); !waiting.empty();) {
    const ir::NodeId id = waiting.top();
    waiting.pop();
    if (!nodes.empty() && nodes.back() == id) continue;
    nodes.push_back(id);
    for (const ir::NodeId operand : program[id].operands()) waiting.push(operand);
  }
  std::ranges::reverse(nodes);
  return nodes;
}

/// What ir::only_output gives, without a look at the nodes that the output does not reach. With very many outputs, a
/// pass over the whole program for each would take quadratic time.
ir::Program output_alone(const ir::Program& program, std::size_t output) {
  if (program.outputs.size() == 1) return program;
  const std::vector<ir::NodeId> kept = nodes_behind(program, program.outputs[output].node);
  ir::Program alone{program, {}, {{program.outputs[output].name, static_cast<ir::NodeId>(kept.size() - 1)}}};
  alone.nodes.reserve(kept.size());
  for (const ir::NodeId id : kept) {
    ir::Node& node = alone.nodes.emplace_back(program[id]);
    for (ir::NodeId& operand : std::span(node.args).first(ir::info(node.op).arity))
      operand = static_cast<ir::NodeId>(std::ranges::lower_bound(kept, operand) - kept.begin());
  }
  return alone;
}

}  // namespace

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

ir::Choices CompiledState::choices(Mode mode, std::size_t output) const {
  if (output >= program_.outputs.size())
    throw usage_error("there is no output {}: the program has {}", output, program_.outputs.size());
  const auto& [name, node] = program_.outputs[output];
  if ((mode == Mode::Gradient || mode == Mode::Hvp) && !program_[node].is_scalar()) {
    throw usage_error("a gradient needs a scalar objective, but '{}' is a vector of size {}", name,
                      program_.sizes[program_[node].size].to_string());
  }
  return target_.host ? ir::list_choices(output_alone(program_, output), changing_) : ir::Choices{};
}

EntryPoint& CompiledState::planned(Mode mode, std::size_t output, const ir::Variant& variant) const {
  auto& variants = entries_[entry_number(mode, output)];
  for (const auto& known : variants) {
    if (known->plans.call.variant == variant) return *known;
  }
  ir::EntryPlans plans = program_.outputs.size() == 1
                             ? ir::plan_entry(program_, mode, 0, target_, variant)
                             : ir::plan_entry(output_alone(program_, output), mode, 0, target_, variant);
  return *variants.emplace_back(std::make_unique<EntryPoint>(EntryPoint{std::move(plans), nullptr}));
}

const EntryPoint& CompiledState::entry(Mode mode, std::size_t output, const ir::Variant& variant) const {
  const os::ForkSafeLock lock(mutex_);
  EntryPoint& entry = planned(mode, output, variant);
  if (!entry.code) entry.code = std::make_unique<EntryCode>(*backend_, entry.plans.call);
  return entry;
}

void CompiledState::plan(Mode mode, std::size_t output) const {
  const ir::Variant variant = choices(mode, output).likeliest();
  const os::ForkSafeLock lock(mutex_);
  planned(mode, output, variant);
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
  std::vector<std::pair<Mode, std::size_t>> entries;
  for (std::size_t output = 0; output < program.outputs.size(); ++output) {
    for (const Mode mode : {Mode::Value, Mode::Jvp, Mode::Vjp}) entries.emplace_back(mode, output);
  }
  if (program[program.outputs.front().node].is_scalar()) {
    for (const Mode mode : {Mode::Gradient, Mode::Hvp}) entries.emplace_back(mode, 0);
  }
  for (const auto& [mode, output] : entries) state_->plan(mode, output);
  for (const auto& [mode, output] : entries) prepare(mode, output);
}

Model Compiled::bind(const Data& data) const { return bind(data, {}); }

Model Compiled::bind(const Data& data, const Ranks& ranks) const {
  api::require_alike(ranks, state_->program(), state_->setup(), state_->strategy(), state_->options());
  return Model(std::make_shared<const api::ModelState>(state_, data, ranks));
}

}  // namespace vecfuse

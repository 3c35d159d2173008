#include "vecfuse/model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "api/bind/group_order.hpp"
#include "api/bind/memory_need.hpp"
#include "api/outputs.hpp"
#include "api/ranks/rank_checks.hpp"
#include "api/ranks/rounds.hpp"
#include "api/state.hpp"
#include "api/strategies.hpp"
#include "interp/backends.hpp"
#include "ir/lower/program.hpp"
#include "ir/passes/passes.hpp"
#include "ir/plan/split.hpp"
#include "os/fork_guard.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse {
namespace api {
namespace {

// Ranks must get the same bits, so with several of them nothing is fitted to the machine that need not be.
constexpr int kCommonVectorBits = 128;
constexpr std::size_t kCommonCacheBytes = std::size_t{32} << 20;

bool has_non_finite(const ir::Signature& signature, const Inputs& inputs) {
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    if (!inputs[k] || signature.inputs[k].role == ir::Input::Role::Index) continue;
    const std::span numbers(inputs[k]->data(), inputs[k]->bytes() / sizeof(double));
    if (!std::ranges::all_of(numbers, [](double x) { return std::isfinite(x); })) return true;
  }
  return false;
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
  program_ = std::move(hoisted.rest);
  setup_ = ir::plan_setup(hoisted.setup, options.split);
}

ir::Choices CompiledState::choices(Mode mode, std::size_t output) const {
  if (output >= program_.outputs.size()) {
    throw Error(Error::Kind::Usage,
                fmt::format("there is no output {}: the program has {}", output, program_.outputs.size()));
  }
  const auto& [name, node] = program_.outputs[output];
  if ((mode == Mode::Gradient || mode == Mode::Hvp) && !program_[node].is_scalar()) {
    throw Error(Error::Kind::Usage, fmt::format("a gradient needs a scalar objective, but '{}' is a vector of size {}",
                                                name, program_.sizes[program_[node].size].to_string()));
  }
  return target_.host ? ir::list_choices(output_alone(program_, output)) : ir::Choices{};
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

ModelState::ModelState(std::shared_ptr<const CompiledState> compiled, const Data& data, Ranks ranks)
    : compiled_(std::move(compiled)), ranks_(std::move(ranks)) {
  const ir::Program& program = compiled_->program();
  const ir::Target& target = compiled_->target();
  require_same_code(ranks_, program, compiled_->setup(), compiled_->strategy(), target.split);
  if (ranks_.count > 1 && target.split.empty()) {
    throw Error(Error::Kind::Usage, "to bind on several ranks, Options::split must name the size that they split");
  }
  require_same_arithmetic(ranks_, compiled_->strategy(), compiled_->options());
  copy_data(data);
  inputs_ = run_setup(compiled_->setup(), program, std::move(inputs_));

  const ir::InputSet read = ir::inputs_read(program);
  for (std::size_t k = 0; k < inputs_.size(); ++k) {
    if (!read.contains(k)) inputs_[k].reset();
  }
  infinite_data_ = target.speculates && on_any_rank(ranks_, has_non_finite(program, inputs_));
  if (auto host = target.host) {
    if (ranks_.count > 1) host->cache_bytes = kCommonCacheBytes;
    specialiser_.emplace(program, size_values_, std::move(inputs_), *host);
  }
  run_collectively(ranks_, [this] {
    for (const auto& [mode, output] : compiled_->prepared()) entry_for(mode, output, compiled_->choices(mode, output));
  });
}

void ModelState::copy_data(const Data& data) {
  const ir::Program& program = compiled_->program();
  const std::string& split = compiled_->target().split;
  std::optional<ResolvedInputs> resolved;
  run_collectively(ranks_, [&] {
    groupings = resolved.emplace(program, data).groupings();
    if (const array::Graph* graph = compiled_->graph())
      for (const Grouping& grouping : groupings) require_stated_order(*graph, grouping);
  });
  groupings = agree_on_labels(ranks_, program, std::move(groupings), split);
  size_values_ = agree_on_sizes(ranks_, program, resolved.value(), split);
  run_collectively(ranks_, [&] {
    list_variables();
    inputs_ = copy_inputs(program, size_values_, resolved.value());
  });
  require_same_data(ranks_, program, inputs_, split);
}

void ModelState::list_variables() {
  const ir::Program& program = compiled_->program();
  const auto length = [&](const Size& size) { return static_cast<std::size_t>(ir::evaluate(size, size_values_)); };
  const auto name_of = [&](ir::SizeId size) { return size == ir::kScalar ? "" : program.sizes[size].to_string(); };
  dimension = length(program.dimension);
  for (const std::string& name : program.size_names) sizes.emplace_back(name, size_values_.at(name));
  for (const ir::Input& input : program.inputs) {
    if (input.role != ir::Input::Role::Param) continue;
    parameters.push_back({input.name, length(program.sizes[input.offset]), length(program.sizes[input.size]),
                          input.size == ir::kScalar, name_of(input.size)});
  }
  for (const auto& [name, node] : program.outputs) {
    outputs.push_back(
        {name, 0, length(program.sizes[program[node].size]), program[node].is_scalar(), name_of(program[node].size)});
  }
}

const EntryPoint& ModelState::entry_for(Mode mode, std::size_t output, const ir::Choices& choices) const {
  const bool is_forward = mode == Mode::Value || mode == Mode::Jvp;
  const std::size_t results = is_forward ? outputs[output].size * (mode == Mode::Jvp ? 2 : 1) : dimension;
  ir::Variant variant = specialiser_ ? specialiser_->choose(choices, results) : ir::Variant();
  variant.infinite_data = infinite_data_ && mode != Mode::Value;
  return compiled_->entry(mode, output, variant);
}

ir::Binding ModelState::bind(const ir::Plan& plan, Inputs inputs) const {
  ir::Binding binding{{}, std::move(inputs)};
  const ir::SizeTable& table = plan.program.sizes;
  for (ir::SizeId id = 0; id < table.count(); ++id) binding.sizes.push_back(ir::evaluate(table[id], size_values_));
  binding.ranks = &ranks_;
  for (const ir::Plan* part : ir::all_plans(plan)) require_memory(*part, size_values_);
  return binding;
}

Inputs ModelState::run_setup(const ir::Plan& setup, const ir::Signature& user, Inputs inputs) const {
  inputs.resize(user.inputs.size());
  if (setup.program.outputs.empty()) return inputs;
  const auto loops = interp::loops_backend(ranks_.count > 1 ? kCommonVectorBits : 0);
  ir::Binding binding;
  std::vector<double*> results;
  std::unique_ptr<ir::Code> code;
  std::unique_ptr<ir::Runner> runner;
  run_collectively(ranks_, [&] {
    binding = bind(setup, inputs);
    auto next =
        std::ranges::find(user.inputs, setup.program.outputs.front().name, &ir::Input::name) - user.inputs.begin();
    for (const ir::Output& output : setup.program.outputs) {
      inputs[next] = std::make_shared<ir::Block>(binding.sizes[setup.program[output.node].size]);
      results.push_back(inputs[next++]->data());
    }
    code = compile_with_rounds(*loops, setup);
    binding.resident = code->make_resident(binding);
    runner = code->instantiate(binding);
  });
  runner->run({.results = results});
  return inputs;
}

EntryRunner ModelState::make_runner(Mode mode, std::size_t output) const {
  // No guard may wait for other ranks, and a child process is not one of them.
  std::optional<os::ForkGuard> guard;
  if (ranks_.count == 1) guard.emplace();
  const std::scoped_lock lock(mutex_);
  const std::pair key(mode, output);
  if (!bound_.contains(key)) {
    const ir::Choices choices = compiled_->choices(mode, output);
    const EntryPoint* entry = nullptr;
    Inputs inputs;
    run_collectively(ranks_, [&] {
      entry = &entry_for(mode, output, choices);
      inputs = specialiser_ ? specialiser_->in_users_order() : inputs_;
    });
    const ir::Plan& call = entry->plans.call;
    inputs = run_setup(entry->plans.setup, call.program, std::move(inputs));
    EntryCode::Binding binding;
    run_collectively(ranks_, [&] {
      if (specialiser_) inputs = specialiser_->arrange(choices, call, std::move(inputs));
      binding = entry->code->bind(bind(call, std::move(inputs)));
    });
    bound_.emplace(key, BoundEntry{*entry, std::move(binding)});
  }
  const BoundEntry& bound = bound_.at(key);
  EntryRunner runner;
  run_collectively(ranks_, [&] { runner = bound.entry.code->instantiate(bound.binding); });
  return runner;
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
  if (ranks.rank < 0 || ranks.rank >= ranks.count) {
    throw Error(Error::Kind::Usage, fmt::format("there is no rank {} among {}", ranks.rank, ranks.count));
  }
  if (ranks.count > 1 && !ranks.all_reduce) throw Error(Error::Kind::Usage, "several ranks need an all_reduce");
  return Model(std::make_shared<const api::ModelState>(state_, data, ranks));
}

Strategy Model::strategy() const { return state_->compiled().strategy(); }
std::size_t Model::dimension() const { return state_->dimension; }
const std::vector<Variable>& Model::parameters() const { return state_->parameters; }
const std::vector<Variable>& Model::outputs() const { return state_->outputs; }
const std::vector<std::pair<std::string, std::size_t>>& Model::sizes() const { return state_->sizes; }

const std::vector<std::string>& Model::levels(std::string_view size) const {
  static const std::vector<std::string> none;
  const auto found = std::ranges::find(state_->groupings, size, &api::Grouping::name);
  return found == state_->groupings.end() ? none : found->labels;
}

std::vector<double> Model::flatten(const Data& point) const {
  return api::flatten_parameters(state_->compiled().program(), state_->size_values(), state_->groupings, point);
}

}  // namespace vecfuse

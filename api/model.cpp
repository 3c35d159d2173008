// Binding: from a compiled program and its data to runners.

#include "vecfuse/model.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "api/bind/bind.hpp"
#include "api/ranks/ranks.hpp"
#include "api/state.hpp"
#include "interp/backends.hpp"
#include "ir/autodiff/autodiff.hpp"

namespace vecfuse {
namespace api {
namespace {

bool has_non_finite(const ir::Program& program, const Inputs& inputs) {
  for (const std::size_t k : ir::inputs_behind_slopes(program)) {
    if (!inputs[k] || program.inputs[k].role == ir::Input::Role::Index) continue;
    const std::span numbers(inputs[k]->data(), inputs[k]->bytes() / sizeof(double));
    if (!std::ranges::all_of(numbers, [](double x) { return std::isfinite(x); })) return true;
  }
  return false;
}

/// Hoisting appends a setup program's results to the inputs, so the latest `count` of them are the last derived ones.
std::size_t first_derived(const ir::Signature& signature, std::size_t count) {
  const auto& inputs = signature.inputs;
  const auto last = std::ranges::find(inputs.rbegin(), inputs.rend(), ir::Input::Role::Derived, &ir::Input::role);
  return static_cast<std::size_t>(inputs.rend() - last) - count;
}

}  // namespace

ModelState::ModelState(std::shared_ptr<const CompiledState> compiled, const Data& data, Ranks ranks)
    : compiled_(std::move(compiled)), ranks_(std::move(ranks)) {
  const ir::Program& program = compiled_->program();
  const ir::Target& target = compiled_->target();
  Peers::run(ranks_, [&](Peers& peers) {
    inputs_ = run_setup(compiled_->setup(), program, copy_data(data, peers), peers);
    const ir::InputSet read = ir::inputs_read(program);
    for (std::size_t k = 0; k < inputs_.size(); ++k) {
      if (!read.contains(k)) inputs_[k].reset();
    }
    infinite_data_ = target.speculates && peers.on_any(has_non_finite(program, inputs_));
    if (target.host) specialiser_.emplace(program, size_values_, std::move(inputs_), peers.in_common(*target.host));
    for (const auto& [mode, output] : compiled_->prepared()) entry_for(mode, output, compiled_->choices(mode, output));
  });
}

Inputs ModelState::copy_data(const Data& data, Peers& peers) {
  const ir::Program& program = compiled_->program();
  const std::string& split = compiled_->target().split;
  const ResolvedInputs resolved(program, data);
  groupings = resolved.groupings();
  if (const array::Graph* graph = compiled_->graph())
    for (const Grouping& grouping : groupings) require_stated_order(*graph, grouping);
  peers.agree_on_labels(program, split, groupings);
  size_values_ = resolve_sizes(program, resolved, peers.sizes_of_others(program, split, resolved));
  peers.agree_on_sizes(program, split, size_values_);
  list_variables();
  Inputs inputs = copy_inputs(program, size_values_, resolved);
  peers.agree_on_data(program, split, inputs);
  changing_ = std::make_unique<ChangingData>(program, compiled_->changing(), compiled_->backend(), size_values_,
                                             groupings, inputs);
  return inputs;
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

Inputs ModelState::run_setup(const ir::Plan& setup, const ir::Signature& user, Inputs inputs, Peers& peers) const {
  inputs.resize(user.inputs.size());
  if (setup.program.outputs.empty()) return inputs;
  ir::Binding binding = bind(setup, inputs);
  std::vector<double*> results;
  std::size_t next = first_derived(user, setup.program.outputs.size());
  for (const ir::Output& output : setup.program.outputs) {
    if (user.inputs.at(next).name != output.name) throw std::logic_error("a derived input is out of place");
    inputs[next] = std::make_shared<ir::Block>(binding.sizes[setup.program[output.node].size]);
    results.push_back(inputs[next++]->data());
  }
  const auto loops = interp::loops_backend(peers.setup_vector_bits());
  const auto code = compile_with_rounds(*loops, setup);
  binding.resident = code->make_resident(binding);
  const auto runner = code->instantiate(binding);
  peers.exchange([&] { runner->run({.results = results}); });
  if (Updates* updates = changing_->updates())
    updates->add_setup(setup, inputs, std::span(inputs).first(next).last(results.size()));
  return inputs;
}

ModelState::BoundEntry ModelState::bind_entry(Mode mode, std::size_t output, const ir::Choices& choices,
                                              Peers& peers) const {
  const EntryPoint& entry = entry_for(mode, output, choices);
  const auto& [setup, call] = entry.plans;
  Inputs inputs = run_setup(setup, call.program, specialiser_ ? specialiser_->in_users_order() : inputs_, peers);
  if (specialiser_) {
    Updates* updates = changing_->updates();
    inputs = updates != nullptr ? updates->arrange(*specialiser_, choices, call, inputs)
                                : specialiser_->arrange(choices, call, std::move(inputs));
  }
  return {entry.code.get(), entry.code->bind(bind(call, std::move(inputs)))};
}

EntryRunner ModelState::make_runner(Mode mode, std::size_t output) const {
  const auto guard = fork_guard_for_lock(ranks_);
  const std::scoped_lock lock(mutex_);
  const std::pair key(mode, output);
  if (!bound_.contains(key)) {
    const ir::Choices choices = compiled_->choices(mode, output);
    BoundEntry bound;
    Peers::run(ranks_, [&](Peers& peers) { bound = bind_entry(mode, output, choices, peers); });
    bound_.emplace(key, std::move(bound));  // Only now, so that every rank has it or none.
  }
  EntryRunner runner;
  Peers::run(ranks_, [&](Peers&) { runner = bound_.at(key).code->instantiate(bound_.at(key).binding); });
  return runner;
}

}  // namespace api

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

void Model::replace_data(const Data& data) {
  state_->with_changing_data([&](api::ChangingData& changing) { changing.replace(data); });
}

void Model::replace_values(std::span<const Replacement> replacements) {
  state_->with_changing_data([&](api::ChangingData& changing) { changing.replace(replacements); });
}

Data Model::changing_data() const {
  return state_->with_changing_data([](const api::ChangingData& changing) { return changing.copy(); });
}

}  // namespace vecfuse

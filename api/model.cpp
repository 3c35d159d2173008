// Binding: from a compiled program and its data to runners.

#include "vecfuse/model.hpp"

#include <algorithm>
#include <stdexcept>

#include "api/bind/bind.hpp"
#include "api/bind/finite.hpp"
#include "api/ranks/ranks.hpp"
#include "api/state.hpp"
#include "interp/backends.hpp"
#include "ir/autodiff/autodiff.hpp"

namespace vecfuse {
namespace api {
namespace {

bool has_non_finite(const ir::Program& program, const CopiedInputs& data) {
  return std::ranges::any_of(ir::inputs_behind_slopes(program), [&](std::size_t k) {
    if (program.inputs[k].role != ir::Input::Role::Derived) return data.not_finite.contains(k);
    return !all_finite({data.inputs[k]->data(), data.inputs[k]->bytes() / sizeof(double)});
  });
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
    CopiedInputs copied = copy_data(data, peers);
    copied.inputs = run_setup(compiled_->setup(), program, users_.sizes, std::move(copied.inputs), peers);
    infinite_data_ = target.speculates && peers.on_any(has_non_finite(program, copied));
    users_.inputs = std::move(copied.inputs);
    const ir::InputSet read = ir::inputs_read(program);
    for (std::size_t k = 0; k < users_.inputs.size(); ++k) {
      if (!read.contains(k)) users_.inputs[k].reset();
    }
    if (target.host)
      users_.specialiser.emplace(program, users_.sizes, std::move(users_.inputs), peers.in_common(*target.host));
    for (const auto& [mode, output] : compiled_->prepared()) entry_for(mode, output);
  });
}

CopiedInputs ModelState::copy_data(const Data& data, Peers& peers) {
  const ir::Program& program = compiled_->program();
  const std::string& split = compiled_->target().split;
  const ResolvedInputs resolved(program, data);
  groupings = resolved.groupings();
  if (const array::Graph* graph = compiled_->graph())
    for (const Grouping& grouping : groupings) require_stated_order(*graph, grouping);
  peers.agree_on_labels(program, split, groupings);
  users_.sizes = resolve_sizes(program, resolved, peers.sizes_of_others(program, split, resolved));
  peers.agree_on_sizes(program, split, users_.sizes);
  list_variables();
  CopiedInputs copied = copy_inputs(program, users_.sizes, resolved);
  peers.agree_on_data(program, split, copied.inputs);
  changing_ = std::make_unique<ChangingData>(program, compiled_->changing(), compiled_->backend(), users_.sizes,
                                             groupings, copied.inputs);
  return copied;
}

void ModelState::list_variables() {
  const ir::Program& program = compiled_->program();
  const auto length = [&](const Size& size) { return static_cast<std::size_t>(ir::evaluate(size, users_.sizes)); };
  const auto name_of = [&](ir::SizeId size) { return size == ir::kScalar ? "" : program.sizes[size].to_string(); };
  dimension = length(program.dimension);
  for (const std::string& name : program.size_names) sizes.emplace_back(name, users_.sizes.at(name));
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

DataSet& ModelState::data_for(std::size_t output) const {
  if (!compiled_->may_rewrite(output)) return users_;
  if (!rewritten_.contains(output)) {
    std::optional<ir::BoundProgram> bound =
        ir::rewrite_with_data({compiled_->output_alone(output), users_.sizes, users_.in_users_order()},
                              compiled_->changing(), *interp::loops_backend(0));
    std::unique_ptr<DataSet> data;
    if (bound) {
      data = std::make_unique<DataSet>(std::make_shared<const ir::Program>(std::move(bound->program)),
                                       std::move(bound->notes), std::move(bound->sizes), std::move(bound->inputs));
      if (const auto& host = compiled_->target().host)
        data->specialiser.emplace(*data->rewritten, data->sizes, std::move(data->inputs), *host);
    }
    rewritten_[output] = std::move(data);
  }
  return rewritten_[output] ? *rewritten_[output] : users_;
}

Specialisation ModelState::specialise(Mode mode, std::size_t output) const {
  ir::Choices choices = compiled_->choices(mode, output);
  DataSet& data = data_for(output);
  if (data.rewritten && data.specialiser) {
    const auto as_written =
        std::exchange(choices, ir::list_choices(*data.rewritten, compiled_->changing())).reorderable;
    // The fallback reads the user's rows too, and may need their order.
    std::erase_if(choices.reorderable, [&](const auto& entry) {
      return entry.first < compiled_->program().sizes.count() && !as_written.contains(entry.first);
    });
  }
  const bool is_forward = mode == Mode::Value || mode == Mode::Jvp;
  const std::size_t results = is_forward ? outputs[output].size * (mode == Mode::Jvp ? 2 : 1) : dimension;
  ir::Variant variant = data.specialiser ? data.specialiser->choose(choices, results) : ir::Variant();
  variant.infinite_data = infinite_data_ && mode != Mode::Value;
  return {data, std::move(choices), std::move(variant)};
}

const EntryPoint& ModelState::entry_for(Mode mode, std::size_t output) const {
  const Specialisation chosen = specialise(mode, output);
  return compiled_->entry(mode, output, chosen.variant, chosen.data.rewritten);
}

ir::Binding ModelState::bind(const ir::Plan& plan, const SizeValues& sizes, Inputs inputs) const {
  ir::Binding binding{{}, std::move(inputs)};
  const ir::SizeTable& table = plan.program.sizes;
  for (ir::SizeId id = 0; id < table.count(); ++id) binding.sizes.push_back(ir::evaluate(table[id], sizes));
  binding.ranks = &ranks_;
  for (const ir::Plan* part : ir::all_plans(plan)) require_memory(*part, sizes);
  return binding;
}

Inputs ModelState::run_setup(const ir::Plan& setup, const ir::Signature& user, const SizeValues& sizes, Inputs inputs,
                             Peers& peers) const {
  inputs.resize(user.inputs.size());
  if (setup.program.outputs.empty()) return inputs;
  ir::Binding binding = bind(setup, sizes, inputs);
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
    updates->add_setup(setup, sizes, inputs, std::span(inputs).first(next).last(results.size()));
  return inputs;
}

ModelState::BoundEntry ModelState::bind_entry(Mode mode, std::size_t output, Peers& peers) const {
  const auto [data, choices, variant] = specialise(mode, output);
  const auto& [setup, call] = compiled_->plans(mode, output, variant, data.rewritten);
  // What cannot fit is refused before the wait for its code and its setup.
  for (const ir::Plan* part : ir::all_plans(call)) require_memory(*part, data.sizes);
  const EntryPoint& entry = compiled_->entry(mode, output, variant, data.rewritten);
  Inputs inputs = run_setup(setup, call.program, data.sizes, data.in_users_order(), peers);
  if (data.specialiser) {
    Updates* updates = changing_->updates();
    inputs = updates != nullptr ? updates->arrange(*data.specialiser, choices, call, data.sizes, inputs)
                                : data.specialiser->arrange(choices, call, std::move(inputs));
  }
  return {entry.code.get(), entry.code->bind(bind(call, data.sizes, std::move(inputs)))};
}

EntryRunner ModelState::make_runner(Mode mode, std::size_t output) const {
  const auto guard = fork_guard_for_lock(ranks_);
  const std::scoped_lock lock(mutex_);
  const std::pair key(mode, output);
  if (!bound_.contains(key)) {
    compiled_->require_entry(mode, output);
    BoundEntry bound;
    Peers::run(ranks_, [&](Peers& peers) { bound = bind_entry(mode, output, peers); });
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

// Binding: from a compiled program and its data to runners.

#include "vecfuse/model.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "api/bind/finite.hpp"
#include "api/ranks/ranks.hpp"
#include "api/state.hpp"
#include "interp/backends.hpp"
#include "io/labels/reading.hpp"
#include "ir/autodiff/autodiff.hpp"
#include "ir/passes/passes.hpp"
#include "ir/plan/split.hpp"

namespace vecfuse {
namespace api {
namespace {

bool has_non_finite(const ir::Program& program, const CopiedInputs& data) {
  return std::ranges::any_of(ir::inputs_behind_slopes(program), [&](std::size_t k) {
    if (program.inputs[k].role != ir::Input::Role::Derived) return data.not_finite.contains(k);
    return !all_finite({data.inputs[k]->data(), data.inputs[k]->bytes() / sizeof(double)});
  });
}

void check_subscript(const ir::Origin& origin, std::span<const double> numbers, const SizeValues& sizes) {
  const std::int64_t range = ir::evaluate(origin.range, sizes);
  for (const double number : numbers) {
    if (number >= 0 && number < static_cast<double>(range) && number == std::floor(number)) continue;
    throw data_error("{} comes to {}, but must be a whole number from 0 to below {}{}", origin.subscript, number,
                     origin.range.is_constant() ? "" : origin.range.to_string() + " = ", range);
  }
}

/// Hoisting appends a setup program's results to the inputs, so the latest `count` of them are the last derived ones.
std::size_t first_derived(const ir::Signature& signature, std::size_t count) {
  const auto& inputs = signature.inputs;
  const auto last = std::ranges::find(inputs.rbegin(), inputs.rend(), ir::Input::Role::Derived, &ir::Input::role);
  return static_cast<std::size_t>(inputs.rend() - last) - count;
}

}  // namespace

ModelState::ModelState(std::shared_ptr<const CompiledProgram> source, const Data& data, Ranks ranks)
    : source_(std::move(source)), ranks_(std::move(ranks)) {
  Peers::run(ranks_, [&](Peers& peers) {
    CopiedInputs copied = copy_data(data, peers);
    const ir::Program& program = compiled_->program();
    const ir::Target& target = compiled_->target();
    compute_inputs(copied, peers);
    copied.inputs = run_setup(compiled_->setup(), program, users_.sizes, std::move(copied.inputs), peers);
    infinite_data_ = target.speculates && peers.on_any(has_non_finite(program, copied));
    users_.inputs = std::move(copied.inputs);
    const ir::InputSet read = ir::inputs_read(program);
    for (std::size_t k = 0; k < users_.inputs.size(); ++k) {
      if (!read.contains(k)) users_.inputs[k].reset();
    }
    if (target.host)
      users_.specialiser.emplace(program, users_.sizes, std::move(users_.inputs), peers.in_common(*target.host));
    for (const auto& [mode, output] : source_->prepared()) entry_for(mode, output);
  });
}

CopiedInputs ModelState::copy_data(const Data& data, Peers& peers) {
  const array::Graph& graph = source_->graph();
  const std::string& split = source_->options().split;
  const ResolvedInputs resolved(graph, data);
  groupings = resolved.groupings();
  for (const Grouping& grouping : groupings) require_stated_order(graph, grouping);
  peers.agree_on_labels(graph, split, groupings);
  users_.sizes = resolve_sizes(graph, resolved, peers.sizes_of_others(graph, split, resolved));
  peers.agree_on_sizes(graph, split, users_.sizes);
  compiled_ = &source_->for_sizes(users_.sizes);
  list_variables();
  const ir::Program& program = compiled_->program();
  CopiedInputs copied = copy_inputs(graph, program, compiled_->wanted(), users_.sizes, resolved);
  peers.agree_on_data(program, split, copied.inputs);
  changing_ = std::make_unique<ChangingData>(graph, program, compiled_->changing(), source_->backend(), users_.sizes,
                                             groupings, copied.inputs);
  return copied;
}

void ModelState::compute_inputs(CopiedInputs& copied, Peers& peers) const {
  const ir::Program& program = compiled_->program();
  for (const std::size_t k : compiled_->wanted()) {
    const ir::Input& input = program.inputs[k];
    if (!input.origin || input.origin->kind != ir::Origin::Kind::Computed) continue;
    ir::Program work{program, input.origin->work, {}};
    work.outputs.push_back({input.name, work.node_count() - 1});
    const std::string& split = source_->options().split;
    if (!split.empty()) require_splittable(source_->graph(), work, split);
    const ir::Plan plan = ir::plan_setup(ir::mark_exact_work(std::move(work)), split);
    const std::shared_ptr<const ir::Block> result = run(plan, users_.sizes, copied.inputs, peers).front();
    const std::span<const double> numbers(result->data(), result->bytes() / sizeof(double));
    if (!input.origin->subscript.empty()) check_subscript(*input.origin, numbers, users_.sizes);

    const InputWriter writer(program, input, users_.sizes);
    const std::shared_ptr<const ir::Block> block = copied.inputs[k] = writer.allocate();
    const auto convert = [writer, numbers, block] { writer.write(numbers, *block); };
    convert();
    if (!all_finite(numbers)) copied.not_finite.insert(k);
    if (Updates* updates = changing_->updates()) updates->add_conversion(*result, block, convert);
  }
}

std::size_t ModelState::output_size(std::size_t output) const {
  const ir::Program& program = compiled_->program();
  return static_cast<std::size_t>(
      ir::evaluate(program.sizes[program[program.outputs[output].node].size], users_.sizes));
}

void ModelState::list_variables() {
  const ir::Program& program = compiled_->program();
  const array::Graph& graph = source_->graph();
  const auto length = [&](const Size& size) { return static_cast<std::size_t>(ir::evaluate(size, users_.sizes)); };
  const auto variable = [&](const std::string& name, std::size_t offset, const Shape& shape) {
    const Size count = array::element_count(shape);
    Variable made{name, offset, length(count), shape.empty(), shape.empty() ? "" : count.to_string()};
    for (const Size& size : shape) {
      made.shape.push_back(length(size));
      made.axes.push_back(size.to_string());
    }
    return made;
  };
  // What a tool has added or joined is a scalar or a vector.
  const auto flat = [&](ir::SizeId size) { return size == ir::kScalar ? Shape() : Shape{program.sizes[size]}; };

  dimension = length(program.dimension);
  for (const std::string& name : graph.size_names) sizes.emplace_back(name, users_.sizes.at(name));
  for (std::size_t k = 0; k < program.inputs.size(); ++k) {
    const ir::Input& input = program.inputs[k];
    if (input.role != ir::Input::Role::Param) continue;
    const bool is_declared = k < graph.inputs.size();
    parameters.push_back(variable(input.name, length(program.sizes[input.offset]),
                                  is_declared ? graph.lengths(graph.inputs[k].shape) : flat(input.size)));
    if (!is_declared) continue;
    parameters.back().by_columns = graph.inputs[k].by_columns;
    constrained.push_back(variable(input.name, constrained_dimension, graph.lengths(graph.as_declared(k).shape)));
    constrained_dimension += constrained.back().size;
  }
  for (std::size_t k = 0; k < source_->output_count(); ++k) {
    const auto& [name, node] = program.outputs[k];
    const bool is_users = k < graph.outputs().size() && graph.outputs()[k].name == name;
    outputs.push_back(
        variable(name, 0, is_users ? graph.lengths(graph[graph.outputs()[k].node].shape) : flat(program[node].size)));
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
  ir::Choices choices = compiled_->choices(output);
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
  const std::size_t results = is_forward ? output_size(output) * (mode == Mode::Jvp ? 2 : 1) : dimension;
  ir::Variant variant = data.specialiser ? data.specialiser->choose(choices, results) : ir::Variant();
  variant.infinite_data = infinite_data_ && mode != Mode::Value;
  return {data, std::move(choices), std::move(variant)};
}

const EntryPoint& ModelState::entry_for(Mode mode, std::size_t output) const {
  const Specialisation chosen = specialise(mode, output);
  return compiled_->entry(mode, output, chosen.variant, chosen.data.rewritten);
}

ir::Binding ModelState::bind(const ir::Plan& plan, const SizeValues& sizes, Inputs inputs) const {
  ir::Binding binding = ir::bind_sizes(plan.program, sizes, std::move(inputs));
  binding.ranks = &ranks_;
  for (const ir::Plan* part : ir::all_plans(plan)) require_memory(*part, sizes);
  return binding;
}

Inputs ModelState::run(const ir::Plan& setup, const SizeValues& sizes, const Inputs& inputs, Peers& peers) const {
  ir::Binding binding = bind(setup, sizes, inputs);
  Inputs results;
  std::vector<double*> places;
  places.reserve(setup.program.outputs.size());
  for (const ir::Output& output : setup.program.outputs)
    places.push_back(
        results.emplace_back(std::make_shared<ir::Block>(binding.sizes[setup.program[output.node].size]))->data());
  const auto loops = interp::loops_backend(peers.setup_vector_bits());
  const auto code = compile_with_rounds(*loops, setup);
  binding.resident = code->make_resident(binding);
  const auto runner = code->instantiate(binding);
  peers.exchange([&] { runner->run({.results = places}); });
  if (Updates* updates = changing_->updates()) updates->add_setup(setup, sizes, inputs, results);
  return results;
}

Inputs ModelState::run_setup(const ir::Plan& setup, const ir::Signature& user, const SizeValues& sizes, Inputs inputs,
                             Peers& peers) const {
  inputs.resize(user.inputs.size());
  if (setup.program.outputs.empty()) return inputs;
  const Inputs results = run(setup, sizes, inputs, peers);
  const std::size_t first = first_derived(user, results.size());
  for (std::size_t k = 0; k < results.size(); ++k) {
    if (user.inputs.at(first + k).name != setup.program.outputs[k].name)
      throw std::logic_error("a derived input is out of place");
    inputs[first + k] = results[k];
  }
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
    BoundEntry bound;
    Peers::run(ranks_, [&](Peers& peers) { bound = bind_entry(mode, output, peers); });
    bound_.emplace(key, std::move(bound));  // Only now, so that every rank has it or none.
  }
  EntryRunner runner;
  Peers::run(ranks_, [&](Peers&) { runner = bound_.at(key).code->instantiate(bound_.at(key).binding); });
  return runner;
}

}  // namespace api

std::string Variable::element_name(std::size_t position) const {
  if (is_scalar) return name;
  if (by_columns) position = api::from_columns(shape, position);
  std::vector<std::size_t> coordinates(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) coordinates[axis] = position % shape[axis];
  return fmt::format("{}[{}]", name, fmt::join(coordinates, ", "));
}

Strategy Model::strategy() const { return *state_->source().options().strategy; }
std::size_t Model::dimension() const { return state_->dimension; }
const std::vector<Variable>& Model::parameters() const { return state_->parameters; }
const std::vector<Variable>& Model::constrained_parameters() const { return state_->constrained; }
std::size_t Model::constrained_dimension() const { return state_->constrained_dimension; }
const std::vector<Variable>& Model::outputs() const { return state_->outputs; }
const std::vector<std::pair<std::string, std::size_t>>& Model::sizes() const { return state_->sizes; }

const std::vector<std::string>& Model::levels(std::string_view size) const {
  static const std::vector<std::string> none;
  const auto found = std::ranges::find(state_->groupings, size, &api::Grouping::name);
  return found == state_->groupings.end() ? none : found->labels;
}

std::vector<double> Model::flatten(const Data& point) const {
  return api::flatten_parameters(state_->source().graph(), state_->size_values(), state_->groupings, point);
}

std::vector<double> Model::unconstrain(const Data& point) const {
  std::vector<double> x(dimension());
  Workspace(*this).unconstrain(
      api::flatten_parameters(state_->source().graph(), state_->size_values(), state_->groupings, point, true), x);
  return x;
}

Data Model::constrain(std::span<const double> x) const {
  std::vector<double> values(constrained_dimension());
  Workspace(*this).constrain(x, values);
  Data point;
  for (const Variable& parameter : constrained_parameters()) {
    const std::span own = std::span(values).subspan(parameter.offset, parameter.size);
    Array array(parameter.shape, {own.begin(), own.end()});
    for (std::size_t axis = 0; axis < parameter.axes.size(); ++axis)
      if (const auto& labels = levels(parameter.axes[axis]); !labels.empty()) io::set_keys(array, axis, labels);
    point[parameter.name] = std::move(array);
  }
  return point;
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

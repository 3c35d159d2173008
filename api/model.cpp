#include "vecfuse/model.hpp"

#include <fmt/format.h>

#include "api/memory_need.hpp"
#include "api/state.hpp"
#include "api/strategies.hpp"
#include "interp/backends.hpp"
#include "ir/passes.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse {
namespace api {

CompiledState::CompiledState(const ir::Program& source, const Options& options)
    : strategy_(options.strategy.value_or(default_strategy())),
      backend_(make_backend(strategy_, options)),
      entries_(source.outputs.size()) {
  ir::Hoisted hoisted = ir::hoist_data_work(source);
  program_ = std::move(hoisted.rest);
  setup_ = ir::lower_setup(hoisted.setup);
}

const Entry& CompiledState::entry(Mode mode, std::size_t output) const {
  if (output >= program_.outputs.size()) {
    throw Error(Error::Kind::Usage,
                fmt::format("there is no output {}: the program has {}", output, program_.outputs.size()));
  }
  const auto& [name, node] = program_.outputs[output];
  if ((mode == Mode::Gradient || mode == Mode::Hvp) && !program_[node].is_scalar()) {
    throw Error(Error::Kind::Usage, fmt::format("a gradient needs a scalar objective, but '{}' is a vector of size {}",
                                                name, program_.sizes[program_[node].size].to_string()));
  }
  return entries_.get(mode, output, [&] {
    auto made = std::make_unique<Entry>(Entry{ir::lower(program_, mode, output, backend_->target()), nullptr});
    made->code = backend_->compile(made->plans.call);
    return made;
  });
}

ModelState::ModelState(std::shared_ptr<const CompiledState> compiled, const Data& data)
    : compiled_(std::move(compiled)),
      size_values_(resolve_sizes(compiled_->program(), data)),
      bindings_(compiled_->program().outputs.size()) {
  const ir::Program& program = compiled_->program();
  const auto length = [&](const Size& size) { return static_cast<std::size_t>(evaluate(size, size_values_)); };
  dimension = length(program.dimension);
  for (const std::string& name : program.size_names) sizes.emplace_back(name, size_values_.at(name));
  for (const ir::Input& input : program.inputs) {
    if (input.role != ir::Input::Role::Param) continue;
    parameters.push_back({input.name, length(program.sizes[input.offset]), length(program.sizes[input.size]),
                          input.size == ir::kScalar});
  }
  for (const auto& [name, node] : program.outputs) {
    outputs.push_back({name, 0, length(program.sizes[program[node].size]), program[node].is_scalar()});
  }
  inputs_ = run_setup(compiled_->setup(), program, copy_inputs(program, size_values_, data));
}

ir::Binding ModelState::bind(const ir::Plan& plan, Inputs inputs) const {
  ir::Binding binding{{}, std::move(inputs)};
  const ir::SizeTable& table = plan.program.sizes;
  for (ir::SizeId id = 0; id < table.count(); ++id) binding.sizes.push_back(evaluate(table[id], size_values_));
  require_memory(plan, size_values_);
  return binding;
}

Inputs ModelState::run_setup(const ir::Plan& setup, const ir::Signature& user, Inputs inputs) const {
  inputs.resize(user.inputs.size());
  const ir::Binding binding = bind(setup, inputs);
  std::size_t next = setup.program.inputs.size();
  std::vector<double*> results;
  for (const ir::Output& output : setup.program.outputs) {
    inputs[next] = std::make_shared<ir::Block>(binding.sizes[setup.program[output.node].size]);
    results.push_back(inputs[next++]->data());
  }
  const auto loops = interp::loops_backend();
  loops->compile(setup)->instantiate(binding)->run({.results = results});
  return inputs;
}

std::unique_ptr<ir::Runner> ModelState::make_runner(Mode mode, std::size_t output) const {
  const Entry& entry = compiled_->entry(mode, output);
  const auto& [setup, call] = entry.plans;
  return entry.code->instantiate(bindings_.get(mode, output, [&entry, &setup = setup, &call = call, this] {
    auto binding = std::make_unique<ir::Binding>(bind(call, run_setup(setup, call.program, inputs_)));
    binding->resident = entry.code->make_resident(*binding);
    return binding;
  }));
}

}  // namespace api

Compiled::Compiled(const Program& program, const Options& options)
    : state_(std::make_shared<const api::CompiledState>(*program.body_, options)) {}

void Compiled::prepare(Mode mode, std::size_t output) const { state_->entry(mode, output); }

void Compiled::prepare_all() const {
  const ir::Program& program = state_->program();
  for (std::size_t output = 0; output < program.outputs.size(); ++output) {
    for (const Mode mode : {Mode::Value, Mode::Jvp, Mode::Vjp}) prepare(mode, output);
  }
  if (!program[program.outputs.front().node].is_scalar()) return;
  for (const Mode mode : {Mode::Gradient, Mode::Hvp}) prepare(mode);
}

Model Compiled::bind(const Data& data) const { return Model(std::make_shared<const api::ModelState>(state_, data)); }

Strategy Model::strategy() const { return state_->compiled().strategy(); }
std::size_t Model::dimension() const { return state_->dimension; }
const std::vector<Variable>& Model::parameters() const { return state_->parameters; }
const std::vector<Variable>& Model::outputs() const { return state_->outputs; }
const std::vector<std::pair<std::string, std::size_t>>& Model::sizes() const { return state_->sizes; }

std::vector<double> Model::flatten(const Data& point) const {
  return api::flatten_parameters(state_->compiled().program(), state_->size_values(), point);
}

}  // namespace vecfuse

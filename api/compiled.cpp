#include <fmt/format.h>

#include <algorithm>

#include "api/replace/changing_inputs.hpp"
#include "api/state.hpp"
#include "api/strategies.hpp"
#include "io/text/errors.hpp"
#include "ir/array/operations.hpp"
#include "ir/lower/known_sizes.hpp"
#include "ir/passes/passes.hpp"
#include "ir/vector/dependences.hpp"
#include "ir/vector/host_function.hpp"
#include "ir/vector/routine.hpp"
#include "os/fork_guard.hpp"

namespace vecfuse {
namespace api {
namespace {

ir::InputSet wanted_inputs(const array::Interface& interface, const ir::Program& lowered,
                           const ir::InputSet& changing) {
  ir::InputSet wanted = ir::inputs_read(lowered);
  ir::InputSet whole_matrices;
  for (std::size_t k = lowered.inputs.size(); k-- > 0;) {
    const ir::Input& input = lowered.inputs[k];
    // New values must be kept whole somewhere, for Model::changing_data.
    if (k < interface.inputs.size() &&
        (interface.inputs[k].shape.size() < 2 || (changing.contains(k) && !whole_matrices.contains(k))))
      wanted.insert(k);
    // A subscript is checked even if folding has left nothing that reads it.
    if (input.origin && !input.origin->subscript.empty()) wanted.insert(k);
    if (!wanted.contains(k) || !input.origin) continue;
    for (const ir::Node& node : input.origin->work)
      if (node.op == ir::Op::Input) wanted.insert(node.input());
    const std::size_t declaration = input.origin->declaration;
    const std::vector<ir::View::Axis>& axes = input.origin->view.axes;
    if (input.role == ir::Input::Role::Matrix && input.origin->kind == ir::Origin::Kind::Declared && axes.size() == 1 &&
        axes[0].stride == 1 && axes[0].length == lowered.sizes[lowered.inputs[declaration].size])
      whole_matrices.insert(declaration);
  }
  return wanted;
}

/// Those of data alone run at bind, on the host. Algebra on small matrices needs no routine, so that may have to wait
/// for the sizes.
void refuse_routines(const ir::Program& program, bool lacks_sizes) {
  for (const ir::Node& node : program.nodes) {
    if (node.op != ir::Op::External || !node.varies) continue;
    const ir::Routine& routine = ir::routine_of(program, node);
    if (lacks_sizes && std::holds_alternative<ir::Dense>(routine.work)) continue;
    throw Error(Error::Kind::Program, fmt::format("{}{} cannot run on 'opencl', but can on the other strategies",
                                                  ir::place_of(program, node), routine.name));
  }
}

}  // namespace

ir::LoweringOptions lowering_options(const Options& options, SizeValues sizes) {
  // Ranks can split only unrolled arrays.
  return {std::move(sizes), options.split, options.strategy != Strategy::Arena || !options.split.empty(),
          options.jacobian, options.strategy != Strategy::OpenCl && options.split.empty()};
}

std::shared_ptr<const ir::Lowered> lowered_for(const Program& program, const Data& data, const Options& options) {
  const array::Graph& graph = ir::ProgramAccess::graph(program);
  return ir::ProgramAccess::lowered(program,
                                    lowering_options(options, resolve_sizes(graph, ResolvedInputs(graph, data))));
}

CompiledState::CompiledState(const array::Graph& graph, const ir::Program& lowered, const ir::Backend& backend,
                             const Options& options)
    : options_(options), backend_(backend), target_(backend.target()), entries_(lowered.outputs.size() * kModeCount) {
  target_.split = options.split;
  if (!options.split.empty()) require_splittable(graph, lowered, options.split);
  ir::Hoisted hoisted = ir::hoist_data_work(lowered);
  if (options.strategy == Strategy::OpenCl) refuse_routines(hoisted.rest, false);
  changing_ = changing_inputs(graph, hoisted, options);
  wanted_ = wanted_inputs(graph, lowered, changing_);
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
  return options_.rewrite_data && options_.strategy != Strategy::Arena && options_.split.empty() &&
         options_.precision == Precision::F64 && program_[program_.outputs[output].node].is_scalar();
}

ir::Choices CompiledState::choices(std::size_t output) const {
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
  ir::require_host_rules(plans.call.program);
  return *variants.emplace_back(std::make_unique<EntryPoint>(EntryPoint{std::move(plans), rewritten, nullptr}));
}

const EntryPoint& CompiledState::entry(Mode mode, std::size_t output, const ir::Variant& variant,
                                       const std::shared_ptr<const ir::Program>& rewritten) const {
  const os::ForkSafeLock lock(mutex_);
  EntryPoint& entry = planned(mode, output, variant, rewritten);
  if (!entry.code) entry.code = std::make_unique<EntryCode>(backend_, entry.plans.call);
  return entry;
}

const ir::EntryPlans& CompiledState::plans(Mode mode, std::size_t output, const ir::Variant& variant,
                                           const std::shared_ptr<const ir::Program>& rewritten) const {
  const os::ForkSafeLock lock(mutex_);
  return planned(mode, output, variant, rewritten).plans;
}

CompiledProgram::CompiledProgram(Program program, Options options)
    : source_(std::move(program)), options_(std::move(options)) {
  options_.strategy = options_.strategy.value_or(default_strategy());
  changing_declarations(graph(), options_);
  backend_ = make_backend(*options_.strategy, options_);
  if (!options_.split.empty()) require_local_rows(graph(), options_.split);
  const auto lowered = ir::ProgramAccess::lowered(source_, lowering_options(options_));
  output_count_ = lowered->is_derived ? lowered->program.outputs.size() : graph().outputs().size();
  depends_on_sizes_ = !lowered->assumptions.empty();
  if (depends_on_sizes_ && options_.strategy == Strategy::OpenCl) refuse_routines(lowered->program, true);
  if (!depends_on_sizes_)
    lowerings_.emplace_back(std::vector<Size>(),
                            std::make_unique<CompiledState>(graph(), lowered->program, *backend_, options_));
}

const CompiledState& CompiledProgram::for_sizes(const SizeValues& sizes) const {
  if (!depends_on_sizes_) return *lowerings_.front().second;
  const os::ForkSafeLock lock(mutex_);
  const ir::KnownSizes known(sizes, options_.split);
  for (const auto& [assumptions, state] : lowerings_)
    if (known.satisfies(assumptions)) return *state;
  const auto lowered = ir::ProgramAccess::lowered(source_, lowering_options(options_, sizes));
  auto state = std::make_unique<CompiledState>(graph(), lowered->program, *backend_, options_);
  return *lowerings_.emplace_back(lowered->assumptions, std::move(state)).second;
}

void CompiledProgram::require_entry(Mode mode, std::size_t output) const {
  if (output >= output_count_) throw usage_error("there is no output {}: the program has {}", output, output_count_);
  const ir::Program& program = ir::ProgramAccess::body(source_);
  const auto& [name, node] = program.outputs[output];
  if ((mode == Mode::Gradient || mode == Mode::Hvp) && !program[node].is_scalar()) {
    const array::Shape& shape = graph()[graph().outputs()[output].node].shape;
    throw usage_error("a gradient needs a scalar objective, but '{}' is {}", name, array::describe(graph(), shape));
  }
}

void CompiledProgram::prepare(Mode mode, std::size_t output, bool guesses) const {
  require_entry(mode, output);
  if (guesses) for_sizes({});
  std::vector<const CompiledState*> states;
  {
    const os::ForkSafeLock lock(mutex_);
    for (const auto& lowering : lowerings_) states.push_back(lowering.second.get());
  }
  for (const CompiledState* state : states) state->entry(mode, output, state->choices(output).likeliest());
  const os::ForkSafeLock lock(mutex_);
  prepared_.emplace(mode, output);
}

std::set<std::pair<Mode, std::size_t>> CompiledProgram::prepared() const {
  const os::ForkSafeLock lock(mutex_);
  return prepared_;
}

}  // namespace api

Compiled::Compiled(const Program& program, const Options& options) {
  const os::ForkGuard guard;  // LLVM and the OpenCL drivers set themselves up here.
  state_ = std::make_shared<const api::CompiledProgram>(program, options);
}

void Compiled::prepare(Mode mode, std::size_t output) const { state_->prepare(mode, output); }

void Compiled::prepare_all() const {
  const ir::Program& program = ir::ProgramAccess::body(state_->source());
  const auto prepare_if_possible = [this](Mode mode, std::size_t output) {
    try {
      state_->prepare(mode, output, true);
    } catch (const ir::MissingRule&) {
      return;  // The output does not have this mode.
    }
  };
  for (std::size_t output = 0; output < state_->output_count(); ++output) {
    for (const Mode mode : {Mode::Value, Mode::Jvp, Mode::Vjp}) prepare_if_possible(mode, output);
  }
  if (program[program.outputs.front().node].is_scalar()) {
    for (const Mode mode : {Mode::Gradient, Mode::Hvp}) prepare_if_possible(mode, 0);
  }
}

Model Compiled::bind(const Data& data) const { return bind(data, {}); }

Model Compiled::bind(const Data& data, const Ranks& ranks) const {
  api::require_alike(ranks, state_->graph(), ir::ProgramAccess::body(state_->source()), *state_->options().strategy,
                     state_->options());
  return Model(std::make_shared<const api::ModelState>(state_, data, ranks));
}

}  // namespace vecfuse

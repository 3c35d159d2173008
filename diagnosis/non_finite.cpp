// From a result that is not finite, back through the operands that made it so. Going forward would also find what a
// select has left out.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "api/strategies.hpp"
#include "diagnosis/element_record.hpp"
#include "diagnosis/failure_causes.hpp"
#include "diagnosis/trace.hpp"
#include "io/text/errors.hpp"
#include "ir/runtime/failure_log.hpp"
#include "ir/vector/host_function.hpp"
#include "ir/vector/routine.hpp"

namespace vecfuse {
namespace api {
namespace {

/// Native code for a program that stores every value would be slow to make, and `loops` computes the same functions.
Options for_tracing(const DependenceGraph& graph) {
  Options options = graph.evaluation().options;
  if (options.strategy.value_or(default_strategy()) == Strategy::Jit) options.strategy = Strategy::Loops;
  // A device runs a scan that comes to a sum, but not one that keeps its states.
  const auto is_scan = [](const auto& routine) { return routine->body.has_value(); };
  if (options.strategy == Strategy::OpenCl && std::ranges::any_of(graph.lowered().program.routines, is_scan))
    return {.strategy = Strategy::Loops, .jacobian = options.jacobian};
  return options;
}

/// The call's mode, if that differentiates an ode by a system which a trace does not solve, and an ode failed in it.
std::optional<Mode> if_ode_failed(const ir::FailureLog& log, Mode mode) {
  const bool has_failed = std::ranges::count(log.entries(), "ode", &ir::FailureLog::Entry::routine) > 0;
  return has_failed && (mode == Mode::Gradient || mode == Mode::Hvp) ? std::optional(mode) : std::nullopt;
}

class Search {
 public:
  /// With a direction, it is the derivative along it that is not finite.
  Search(const Evaluation& evaluation, std::optional<Direction> along, std::optional<Mode> failed_mode)
      : graph_(evaluation),
        trace_(graph_, for_tracing(graph_), std::move(along)),
        failed_mode_(failed_mode),
        in_derivative_(trace_.direction().has_value()),
        derivative_(in_derivative_ && trace_.direction()->twice ? "second derivative" : "derivative") {}

  NonFinite in_output(std::size_t output, std::size_t position, const std::string& symptom) {
    const Element result = graph_.output_element(output, position);
    if (is_reproduced(result)) return follow(result, symptom);
    return finds_failed_ode() ? report(symptom, std::nullopt) : unexplained(symptom);
  }

  /// The direction is that of the parameter.
  NonFinite in_gradient(std::size_t flat_position, const std::string& symptom) {
    const Element result = graph_.output_element(0, 0);
    if (is_reproduced(result)) return follow(result, symptom);
    if (finds_failed_ode()) return report(symptom, std::nullopt);
    const std::optional<NonFinitePartial> partial = find_non_finite_partial(graph_, trace_, flat_position);
    if (!partial) return unexplained(symptom);
    trace_.visit(partial->node);
    first_.emplace(graph_, trace_, partial->node, partial->position);
    first_->derivative = partial->slope;
    derivative_ = "partial derivative";
    if (first_->operation->op != array::Op::Map) {
      derivative_ = "vjp";
      first_->cause = partial->cause;
    } else if (std::isfinite(partial->slope) || partial->adjoint == 0) {
      later_ = fmt::format("That is multiplied by {}, the objective's derivative by this result.\n",
                           describe_number(partial->adjoint));
    }
    return follow(step_into_values(*first_), symptom);
  }

 private:
  bool is_reproduced(Element result) {
    if (!graph_.is_computed(result)) return true;
    try {
      trace_.visit(result.node);
    } catch (const ir::MissingRule& error) {
      missing_rule_ = error.what();
      trace_.forget_direction();
      return false;
    }
    return !std::isfinite(number(result));
  }

  bool finds_failed_ode() {
    if (failed_mode_) first_ = find_failed_sensitivities(graph_, trace_, *failed_mode_);
    return first_.has_value();
  }

  NonFinite follow(std::optional<Element> at, const std::string& symptom) {
    while (at && graph_.is_computed(*at)) {
      trace_.visit(at->node);
      if (graph_.is_state(graph_[at->node])) at = first_of_repeats(*at);
      const ElementRecord here(graph_, trace_, at->node, at->position);
      at = step_back(here);
      if (is_worth_naming(*here.operation)) first_ = here;
      if (!at && first_ && first_->node == here.node) first_ = with_cause(here);
    }
    return report(symptom, at);
  }

  /// What only brings a value into a step would hide which step used it.
  bool is_worth_naming(const array::Node& operation) const {
    if (!first_) return true;
    return !crosses_steps(operation) && (!operation.only_moves() || operation.body >= first_->operation->body);
  }

  /// The trace is at the record's operation.
  ElementRecord with_cause(ElementRecord record) const {
    record.cause = find_cause(graph_, trace_, {record.node, record.position}, in_derivative_);
    return record;
  }

  /// If the search has come back to the same element of a state, that hands its fault on to itself. So this skips the
  /// earlier steps in which it has the same fault.
  Element first_of_repeats(Element state) {
    const array::Node& node = graph_[state.node];
    const std::size_t size = graph_.length(node.size);
    const std::size_t step = graph_.steps(node, state.position).back();
    const Element initial{state.node, state.position - step * size};
    const auto at = [&](std::size_t each) { return Element{state.node, initial.position + each * size}; };
    const auto fault = [&](std::size_t each) { return std::isnan(number(at(each))) ? 0 : number(at(each)); };
    const auto is_alike = [&](std::size_t each) {
      return !std::isfinite(number(at(each))) && fault(each) == fault(step);
    };
    std::size_t& seen = last_steps_.try_emplace({initial, fault(step), in_derivative_}, step).first->second;
    const std::size_t period = seen - step;
    seen = step;
    while (period > 0 && seen >= period && is_alike(seen - period)) seen -= period;
    return at(seen);
  }

  double number(Element element) const { return in_derivative_ ? trace_.derivative(element) : trace_.value(element); }

  /// The operand to blame, unless it is the operation itself.
  std::optional<Element> step_back(const ElementRecord& here) {
    const std::vector<Element> sources = taken_sources(here);
    // Another parameter's infinite slope meets a 0 in the direction, and shows as a NaN. So infinities come first.
    const auto fits = [&](Element source) {
      const double x = number(source);
      return in_derivative_ ? std::isinf(x) : x == here.value || (std::isnan(x) && std::isnan(here.value));
    };
    const auto is_bad = [&](Element source) { return !std::isfinite(number(source)); };
    auto found = std::ranges::find_if(sources, fits);
    if (found == sources.end()) found = std::ranges::find_if(sources, is_bad);
    if (found != sources.end()) {
      if (!in_derivative_ && std::isnan(here.value) && !std::isnan(number(*found)) && !later_) {
        later_ = "It became NaN here:\n" +
                 describe(graph_, here.operation->op == array::Op::Ode ? with_cause(here) : here, "is NaN");
      }
      return *found;
    }
    return in_derivative_ ? step_into_values(here) : std::nullopt;
  }

  /// An operand whose value is to blame for the derivative, if there is one.
  std::optional<Element> step_into_values(const ElementRecord& here) {
    const std::vector<Element> sources = taken_sources(here);
    const auto found =
        std::ranges::find_if(sources, [&](Element source) { return !std::isfinite(trace_.value(source)); });
    if (found == sources.end()) return std::nullopt;
    later_ = "It reached the derivative here:\n" + describe(graph_, here, predicate(here));
    in_derivative_ = false;
    return *found;
  }

  /// Without what a select, a minimum or a maximum has left out, and without the terms that have no weight.
  std::vector<Element> taken_sources(const ElementRecord& here) const {
    std::vector<Element> sources = graph_.used_sources(*here.operation, here.position);
    const std::string_view name = here.operation->has_function() ? here.operation->function().name : "";
    if (here.operation->op == array::Op::Host) return own_position_first(here, std::move(sources));
    if (name == "select") return {sources[here.operands[0] != 0 ? 1 : 2]};
    if ((name == "min" || name == "max") && !std::isnan(here.value))
      std::erase_if(sources, [&](Element source) { return trace_.value(source) != here.value; });
    if (name == "log_softmax" && std::isinf(here.value)) return {at_own_position(here, here.operation->operands[0])};
    const bool takes_logarithms = name == "logsumexp" || name.ends_with("softmax");
    const auto has_no_weight = [&](Element source) { return trace_.value(source) == -HUGE_VAL; };
    if (takes_logarithms && !std::ranges::all_of(sources, has_no_weight)) std::erase_if(sources, has_no_weight);
    return sources;
  }

  /// Of an operand that has the operation's shape.
  Element at_own_position(const ElementRecord& here, NodeId operand) const {
    const array::Node& operation = *here.operation;
    return graph_.operand_element(operation, here.position, operand, here.position % graph_.length(operation.size));
  }

  /// Most host functions work element by element.
  std::vector<Element> own_position_first(const ElementRecord& here, std::vector<Element> sources) const {
    for (const NodeId operand : here.operation->operands)
      if (graph_[operand].shape == here.operation->shape)
        sources.insert(sources.begin(), at_own_position(here, operand));
    return sources;
  }

  std::string predicate(const ElementRecord& here) const {
    if (here.is_whole) return "is NaN when it is differentiated";
    const std::string value = "is " + describe_number(here.value);
    return in_derivative_ ? fmt::format("{} and has the {} {}", value, derivative_, describe_number(here.derivative))
                          : value;
  }

  NonFinite unexplained(const std::string& symptom) const {
    if (!missing_rule_.empty())
      return {fmt::format("{}, and no operation can be named without a trace in forward mode: {}\n", symptom,
                          missing_rule_)};
    if (in_derivative_ && trace_.direction()->twice)
      return {symptom + ", but the second derivative along that direction is finite, so no operation can be named.\n"};
    return {
        fmt::format("{}, but not when each operation is computed by itself{}. So it comes of the order in which the "
                    "compiled code multiplies or adds, or of a fault in the strategy: a cross-check tells which.\n",
                    symptom, in_derivative_ ? " and differentiated forwards" : "")};
  }

  /// `given` is the input or literal that was not finite to begin with, if any.
  NonFinite report(const std::string& symptom, std::optional<Element> given) const {
    const bool is_input = given && graph_.input_of(given->node) != nullptr;
    const bool is_datum = given && graph_.array_of(given->node) != nullptr;
    NonFinite found{symptom};
    if (is_datum) {
      found.text += ", because the data has " + describe_datum(graph_, *given);
    } else if (is_input) {
      const std::vector<double>& flat = in_derivative_ ? trace_.direction()->flat : graph_.evaluation().x;
      const char* noun = graph_.constraint_of(given->node) != nullptr ? "free number" : "parameter";
      found.text += fmt::format(", because the {} {} is {}", in_derivative_ ? "direction in" : noun,
                                graph_.input_of(given->node)->name + graph_.subscript(*given),
                                describe_number(flat[graph_.flat_position(*given)]));
    } else if (!first_) {
      found.text += ", as the program says in so many words";
    }
    if (is_datum && !graph_[given->node].shape.empty()) found.row = row_of(graph_, *given);
    if (!first_) {
      found.text += ".\n";
      return found;
    }

    found.text += is_input ? ". It is first used here:\n" : ". The first operation that made it so:\n";
    found.text += describe(graph_, *first_, predicate(*first_)) + later_.value_or("");
    found.line = first_->operation->position.line;
    found.column = first_->operation->position.column;
    found.operands = first_->operands;
    found.position = first_->position % graph_.length(first_->operation->size);
    found.steps = graph_.steps(*first_->operation, first_->position);
    for (const Datum datum : data_behind(graph_, *first_))
      if (found.row == 0 && is_in_rows(graph_, datum)) found.row = row_of(graph_, datum);
    return found;
  }

  DependenceGraph graph_;
  Trace trace_;
  std::optional<Mode> failed_mode_;  ///< See if_ode_failed.
  bool in_derivative_;
  std::string missing_rule_;  ///< Of a host function, if that has left the trace without derivatives.
  /// By the element in the first step, its fault and whether that is the derivative's: where the search last met it.
  std::map<std::tuple<Element, double, bool>, std::size_t> last_steps_;
  const char* derivative_;              ///< What to call it.
  std::optional<ElementRecord> first_;  ///< The earliest operation so far.
  std::optional<std::string> later_;    ///< One after it, where the fault changed its form.
};

std::optional<std::size_t> first_not_finite(const std::vector<double>& numbers) {
  const auto found = std::ranges::find_if(numbers, [](double x) { return !std::isfinite(x); });
  return found == numbers.end() ? std::nullopt : std::optional<std::size_t>(found - numbers.begin());
}

}  // namespace
}  // namespace api

std::optional<NonFinite> find_non_finite(const Evaluation& evaluation, Mode mode, std::size_t output) {
  if (mode != Mode::Value && (mode != Mode::Gradient || output != 0))
    throw usage_error("only an output's value or the objective's gradient can be traced to its cause");
  const Model model = Compiled(evaluation.program, evaluation.options).bind(evaluation.data);
  Workspace workspace(model);
  workspace.prepare(mode, output);
  const Variable& variable = model.outputs()[output];
  std::vector<double> values(variable.size);
  std::vector<double> gradient(mode == Mode::Gradient ? model.dimension() : 0);
  const ir::FailureLog log;
  if (mode == Mode::Gradient) {
    values[0] = workspace.gradient(evaluation.x, gradient);
  } else {
    workspace.value(output, evaluation.x, values);
  }

  if (const auto at = api::first_not_finite(values)) {
    return api::Search(evaluation, std::nullopt, api::if_ode_failed(log, mode))
        .in_output(output, *at,
                   fmt::format("{} is {}", api::element_name(model, variable, *at), api::describe_number(values[*at])));
  }
  const auto at = api::first_not_finite(gradient);
  if (!at) return std::nullopt;
  return api::Search(evaluation, api::Direction::of_parameter(evaluation, *at), api::if_ode_failed(log, mode))
      .in_gradient(*at, fmt::format("the gradient of {} in {} is {}", variable.name,
                                    api::describe_parameter(evaluation.program, model, *at),
                                    api::describe_number(gradient[*at])));
}

std::optional<NonFinite> find_non_finite_along(const Evaluation& evaluation, const std::vector<double>& direction,
                                               Mode mode, std::size_t output) {
  const bool is_hvp = mode == Mode::Hvp;
  if (mode != Mode::Jvp && (!is_hvp || output != 0))
    throw usage_error("only an output's jvp or the objective's hvp can be traced along a direction");
  const Model model = Compiled(evaluation.program, evaluation.options).bind(evaluation.data);
  Workspace workspace(model);
  workspace.prepare(mode, output);
  const Variable& variable = model.outputs()[output];
  std::vector<double> values(variable.size);
  std::vector<double> product(is_hvp ? model.dimension() : variable.size);
  const ir::FailureLog log;
  if (is_hvp) {
    workspace.hvp(evaluation.x, direction, product);
  } else {
    workspace.jvp(output, evaluation.x, direction, values, product);
  }

  const auto at = api::first_not_finite(product);
  if (!at) return std::nullopt;
  if (auto earlier = find_non_finite(evaluation, is_hvp ? Mode::Gradient : Mode::Value, output)) return earlier;
  const std::string place =
      is_hvp ? fmt::format("hvp of {} in {}", variable.name, api::describe_parameter(evaluation.program, model, *at))
             : "jvp of " + api::element_name(model, variable, *at);
  return api::Search(evaluation, api::Direction{direction, is_hvp}, api::if_ode_failed(log, mode))
      .in_output(output, is_hvp ? 0 : *at, fmt::format("the {} is {}", place, api::describe_number(product[*at])));
}

}  // namespace vecfuse

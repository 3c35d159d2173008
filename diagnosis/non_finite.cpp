// From a result that is not finite, back through the operands that made it so. Going forward would also find what a
// select has left out.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "api/strategies.hpp"
#include "diagnosis/element_record.hpp"
#include "diagnosis/trace.hpp"
#include "io/text/errors.hpp"

namespace vecfuse {
namespace api {
namespace {

/// Native code for a program that stores every value would be slow to make, and `loops` computes the same functions.
Options for_tracing(Options options) {
  if (options.strategy.value_or(default_strategy()) == Strategy::Jit) options.strategy = Strategy::Loops;
  return options;
}

class Search {
 public:
  /// With a direction, it is the derivative along it that is not finite.
  Search(const Evaluation& evaluation, std::optional<Direction> along)
      : graph_(evaluation),
        trace_(graph_, for_tracing(evaluation.options), std::move(along)),
        in_derivative_(trace_.direction().has_value()),
        derivative_(in_derivative_ && trace_.direction()->twice ? "second derivative" : "derivative") {}

  NonFinite in_output(std::size_t output, std::size_t position, const std::string& symptom) {
    const Element result = graph_.output_element(output, position);
    return is_reproduced(result) ? follow(result, symptom) : unexplained(symptom);
  }

  /// The direction is that of the parameter.
  NonFinite in_gradient(std::size_t flat_position, const std::string& symptom) {
    const Element result = graph_.output_element(0, 0);
    if (is_reproduced(result)) return follow(result, symptom);
    const std::optional<NonFinitePartial> partial = find_non_finite_partial(graph_, trace_, flat_position);
    if (!partial) return unexplained(symptom);
    trace_.visit(partial->node);
    first_.emplace(graph_, trace_, partial->node, partial->position);
    first_->derivative = partial->slope;
    derivative_ = "partial derivative";
    if (std::isfinite(partial->slope) || partial->adjoint == 0) {
      later_ = fmt::format("That is multiplied by {}, the objective's derivative by this result.\n",
                           describe_number(partial->adjoint));
    }
    return follow(step_into_values(*first_), symptom);
  }

 private:
  bool is_reproduced(Element result) {
    if (!graph_.is_computed(result)) return true;
    trace_.visit(result.node);
    return !std::isfinite(number(result));
  }

  NonFinite follow(std::optional<Element> at, const std::string& symptom) {
    while (at && graph_.is_computed(*at)) {
      trace_.visit(at->node);
      first_.emplace(graph_, trace_, at->node, at->position);
      at = step_back(*first_);
    }
    return report(symptom, at);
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
        later_ = "It became NaN here:\n" + describe(graph_, here, "is NaN");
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
    std::vector<Element> sources = graph_.sources(*here.operation, here.position);
    const std::string_view name = here.operation->has_function() ? here.operation->function().name : "";
    if (name == "select") return {sources[here.operands[0] != 0 ? 1 : 2]};
    if ((name == "min" || name == "max") && !std::isnan(here.value))
      std::erase_if(sources, [&](Element source) { return trace_.value(source) != here.value; });
    if (name == "log_softmax" && std::isinf(here.value))
      return {graph_.element(here.operation->operands[0], here.position)};
    const bool takes_logarithms = name == "logsumexp" || name.ends_with("softmax");
    const auto has_no_weight = [&](Element source) { return trace_.value(source) == -HUGE_VAL; };
    if (takes_logarithms && !std::ranges::all_of(sources, has_no_weight)) std::erase_if(sources, has_no_weight);
    return sources;
  }

  std::string predicate(const ElementRecord& here) const {
    const std::string value = "is " + describe_number(here.value);
    return in_derivative_ ? fmt::format("{} and has the {} {}", value, derivative_, describe_number(here.derivative))
                          : value;
  }

  NonFinite unexplained(const std::string& symptom) const {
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
    found.position = first_->position;
    for (const Datum datum : data_behind(graph_, *first_->operation, first_->position))
      if (found.row == 0 && graph_[datum.node].shape.size() > (datum.stands_for_row ? 1 : 0))
        found.row = row_of(graph_, datum);
    return found;
  }

  DependenceGraph graph_;
  Trace trace_;
  bool in_derivative_;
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
  if (mode == Mode::Gradient) {
    values[0] = workspace.gradient(evaluation.x, gradient);
  } else {
    workspace.value(output, evaluation.x, values);
  }

  if (const auto at = api::first_not_finite(values)) {
    return api::Search(evaluation, std::nullopt)
        .in_output(output, *at,
                   fmt::format("{} is {}", api::element_name(model, variable, *at), api::describe_number(values[*at])));
  }
  const auto at = api::first_not_finite(gradient);
  if (!at) return std::nullopt;
  return api::Search(evaluation, api::Direction::of_parameter(evaluation, *at))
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
  return api::Search(evaluation, api::Direction{direction, is_hvp})
      .in_output(output, is_hvp ? 0 : *at, fmt::format("the {} is {}", place, api::describe_number(product[*at])));
}

}  // namespace vecfuse

// From a result that is not finite, back through the operands that made it so. Going forward would also find what a
// select has left out.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "api/diagnosis/sighting.hpp"
#include "api/strategies.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse {
namespace api {
namespace {

using ir::Op;

/// Native code for a program that stores every value would be slow to make, and `loops` computes the same functions.
Options for_tracing(Options options) {
  if (options.strategy.value_or(default_strategy()) == Strategy::Jit) options.strategy = Strategy::Loops;
  return options;
}

class Search {
 public:
  /// With `along`, it is the derivative by that parameter that is not finite.
  Search(const Evaluation& evaluation, std::optional<std::size_t> along)
      : scene_(evaluation), trace_(scene_, for_tracing(evaluation.options), along), in_derivative_(along.has_value()) {}

  NonFinite run(std::size_t output, std::size_t position, const std::string& symptom) {
    std::optional<Element> at = Element{scene_.program().outputs[output].node, position};
    for (auto call = scene_.producer(at->node, scene_.calls().size()); call;) {
      trace_.visit(*call);
      if (!first_ && std::isfinite(number(*at))) return {symptom + unexplained()};
      first_.emplace(scene_, trace_, *call, at->position);
      at = step_back(*first_);
      call = at ? scene_.producer(at->node, *call) : std::nullopt;
    }
    return report(symptom, at);
  }

 private:
  double number(Element element) const { return in_derivative_ ? trace_.derivative(element) : trace_.value(element); }

  /// The operand to blame, unless it is the call itself.
  std::optional<Element> step_back(const Sighting& here) {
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
        later_ = "It became NaN here:\n" + describe(scene_, here, "is NaN");
      }
      return *found;
    }
    if (!in_derivative_) return std::nullopt;

    found = std::ranges::find_if(sources, [&](Element source) { return !std::isfinite(trace_.value(source)); });
    if (found == sources.end()) return std::nullopt;
    later_ = "It reached the derivative here:\n" + describe(scene_, here, predicate(here));
    in_derivative_ = false;
    return *found;
  }

  /// Without what a select, a minimum or a maximum has left out.
  std::vector<Element> taken_sources(const Sighting& here) const {
    std::vector<Element> sources = scene_.sources(*here.call, here.position);
    const Op op = here.call->reads_like;
    if (op == Op::Select) return {sources[here.operands[0] != 0 ? 1 : 2]};
    if ((op == Op::Min || op == Op::Max || op == Op::Maximum) && !std::isnan(here.value))
      std::erase_if(sources, [&](Element source) { return trace_.value(source) != here.value; });
    return sources;
  }

  std::string predicate(const Sighting& here) const {
    const std::string value = "is " + describe_number(here.value);
    return in_derivative_ ? fmt::format("{} and has the derivative {}", value, describe_number(here.derivative))
                          : value;
  }

  std::string unexplained() const {
    return fmt::format(
        ", but not when each operation is computed by itself{}. So it comes of the order in which the "
        "compiled code multiplies or adds, or of a fault in the strategy: a cross-check tells which.\n",
        in_derivative_ ? " and differentiated forwards" : "");
  }

  /// `given` is the input or literal that was not finite to begin with, if any.
  NonFinite report(const std::string& symptom, std::optional<Element> given) const {
    const bool is_input = given && scene_.program()[given->node].op == Op::Input;
    const bool is_datum = given && scene_.array_of(given->node) != nullptr;
    NonFinite found{symptom};
    if (is_datum) {
      found.text += ", because the data has " + describe_datum(scene_, *given);
    } else if (is_input) {
      const ir::Input& input = scene_.program().input_of(given->node);
      found.text += fmt::format(", because the parameter {} is {}",
                                element_name({input.name, 0, 0, input.size == ir::kScalar}, given->position),
                                describe_number(scene_.evaluation().x[scene_.length(input.offset) + given->position]));
    } else if (!first_) {
      found.text += ", as the program says in so many words";
    }
    if (is_datum && !scene_.program()[given->node].is_scalar()) found.row = row_of(scene_, *given);
    if (!first_) {
      found.text += ".\n";
      return found;
    }

    found.text += is_input ? ". It is first used here:\n" : ". The first operation that made it so:\n";
    found.text += describe(scene_, *first_, predicate(*first_)) + later_.value_or("");
    found.line = static_cast<int>(first_->call->line);
    found.column = static_cast<int>(first_->call->column);
    found.operands = first_->operands;
    found.position = first_->position;
    const std::vector<Element> data = data_behind(scene_, *first_->call, first_->position);
    if (found.row == 0 && !data.empty()) found.row = row_of(scene_, data.front());
    return found;
  }

  Scene scene_;
  Trace trace_;
  bool in_derivative_;
  std::optional<Sighting> first_;     ///< The earliest call so far.
  std::optional<std::string> later_;  ///< A call after it, where the fault changed its form.
};

std::optional<std::size_t> first_not_finite(const std::vector<double>& numbers) {
  const auto found = std::ranges::find_if(numbers, [](double x) { return !std::isfinite(x); });
  return found == numbers.end() ? std::nullopt : std::optional<std::size_t>(found - numbers.begin());
}

}  // namespace
}  // namespace api

std::optional<NonFinite> find_non_finite(const Evaluation& evaluation, Mode mode, std::size_t output) {
  if (mode != Mode::Value && (mode != Mode::Gradient || output != 0))
    throw Error(Error::Kind::Usage, "only an output's value or the objective's gradient can be traced to its cause");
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
        .run(output, *at, fmt::format("{} is {}", api::element_name(variable, *at), api::describe_number(values[*at])));
  }
  const auto at = api::first_not_finite(gradient);
  if (!at) return std::nullopt;
  return api::Search(evaluation, at)
      .run(0, 0,
           fmt::format("the gradient of {} in {} is {}", variable.name, api::parameter_name(model, *at),
                       api::describe_number(gradient[*at])));
}

}  // namespace vecfuse

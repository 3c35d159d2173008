#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "api/strategies.hpp"
#include "diagnosis/element_record.hpp"
#include "diagnosis/objective.hpp"
#include "diagnosis/ode_tolerances.hpp"
#include "diagnosis/trace.hpp"
#include "ir/vector/host_function.hpp"
#include "os/memory.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse {
namespace api {
namespace {

using numeric::Results;
using Weights = std::optional<std::vector<double>>;

/// Why the gradient cannot be computed, if a host function lacks a rule.
std::optional<std::string> missing_rule(const Model& model) try {
  Workspace(model).prepare(model.outputs().front().is_scalar ? Mode::Gradient : Mode::Vjp);
  return std::nullopt;
} catch (const ir::MissingRule& error) {
  return error.what();
}

bool all_finite(const std::vector<double>& numbers) {
  return std::ranges::all_of(numbers, [](double x) { return std::isfinite(x); });
}

/// Each output, and then the gradient, which is empty if it has no weights.
Results compute(const Model& model, const Weights& weights, std::span<const double> x) {
  auto numbers = static_cast<double>(model.dimension());
  for (const Variable& output : model.outputs()) numbers += static_cast<double>(output.size);
  // With room for their tolerances, which are as many.
  os::require_memory(2 * numbers * sizeof(double), [] { return "comparing the results"; });

  Objective objective(model, weights ? std::span(*weights) : std::span<const double>());
  Workspace& workspace = objective.workspace();
  if (weights) workspace.prepare(model.outputs().front().is_scalar ? Mode::Gradient : Mode::Vjp);
  Results results;
  for (const Variable& output : model.outputs()) {
    const std::size_t number = results.size();
    workspace.prepare(Mode::Value, number);
    workspace.value(number, x, results.emplace_back(output.size));
  }
  results.push_back(weights ? objective.gradient(x) : std::vector<double>());
  return results;
}

Results measure_tolerances(const Model& model, const Weights& weights, std::span<const double> x, const Results& exact,
                           Precision precision) {
  const numeric::Nudge nudge = precision == Precision::F64 ? numeric::kDoubleNudge : numeric::Nudge{1e-5, 1e-1};
  Results least;
  for (const auto& result : exact) least.emplace_back(result.size(), nudge.share * numeric::largest_finite(result));
  return numeric::widen_by_nudging(
      std::move(least), [&](auto point) { return compute(model, weights, point); }, x, nudge);
}

struct Difference {
  std::size_t result = 0;
  std::size_t position = 0;
  double severity = 0;  ///< The share of its tolerance.
};

Difference largest_difference(const Results& found, const Results& exact, const Results& tolerances) {
  Difference largest;
  for (std::size_t r = 0; r < exact.size() && largest.severity <= 1; ++r) {
    for (std::size_t k = 0; k < exact[r].size(); ++k) {
      if (found[r][k] == exact[r][k] || (std::isnan(found[r][k]) && std::isnan(exact[r][k]))) continue;
      double severity = std::abs(found[r][k] - exact[r][k]) / tolerances[r][k];
      if (std::isnan(severity)) severity = std::numeric_limits<double>::infinity();
      if (severity > largest.severity) largest = {r, k, severity};
    }
  }
  return largest;
}

class Checker {
 public:
  explicit Checker(const Evaluation& evaluation)
      : evaluation_(evaluation),
        own_(evaluation.options.strategy.value_or(default_strategy())),
        reference_(bind({Strategy::Arena})),
        missing_rule_(missing_rule(reference_)),
        weights_(missing_rule_ ? Weights() : Objective::choose_weights(reference_, evaluation.x)),
        exact_(compute(reference_, weights_, evaluation.x)),
        tolerances_(measure_tolerances(reference_, weights_, evaluation.x, exact_, Precision::F64)),
        fastest_(reference_) {
    if (loosest_tolerance(evaluation.program) > 0)
      allow_for_odes(bind_with_other_tolerances(with({Strategy::Arena})).value());
  }

  CrossCheck run() {
    Options own = evaluation_.options;
    own.strategy = own_;
    make_backend(own_, own);  // Refuses options that no strategy here would look at.
    check_.text = "strategies, against arena\n";
    for (const Strategy strategy : strategies()) {
      if (strategy != Strategy::Arena) try_strategy(strategy == own_ ? own : Options{strategy, own.max_vector_bits});
    }
    check_.text += divergence_;
    check_gradient();
    check_.agrees = !check_.differs && is_complete_;
    return check_;
  }

 private:
  Evaluation with(Options options) const {
    options.jacobian = evaluation_.options.jacobian;
    return {evaluation_.program, evaluation_.data, evaluation_.x, options};
  }

  /// Strategies may take different steps, and then differ by the solver's error.
  void allow_for_odes(const OdeVariants& variants) {
    accurate_ = compute(variants.tight, weights_, evaluation_.x);
    for (const Model& model : variants.loose) {
      const Results loose = compute(model, weights_, evaluation_.x);
      // The second is for where the tight solver has failed.
      for (const Results* base : {&*accurate_, &exact_}) numeric::widen_by_error(tolerances_, loose, *base);
    }
  }

  Model bind(Options options) const {
    options.jacobian = evaluation_.options.jacobian;
    return Compiled(evaluation_.program, options).bind(evaluation_.data);
  }

  void try_strategy(const Options& options) {
    std::string verdict;
    try {
      verdict = compare(options);
    } catch (const Error& error) {
      if (options.strategy == evaluation_.options.strategy) throw;
      const bool has_failed = error.kind() == Error::Kind::Device;
      check_.differs = check_.differs || has_failed;
      // The others may be missing from this machine, but this is the one that calls would run on.
      if (options.strategy == own_) is_complete_ = false;
      verdict = fmt::format("{}: {}", has_failed ? "FAILED" : "left out", error.what());
    }
    check_.text += fmt::format("  {:6}  {}\n", to_string(*options.strategy), verdict);
  }

  std::string compare(const Options& options) {
    const Model model = bind(options);
    const Results found = compute(model, weights_, evaluation_.x);
    const bool is_double = options.precision == Precision::F64;
    const Results& tolerances =
        is_double ? tolerances_ : measure_tolerances(reference_, weights_, evaluation_.x, exact_, options.precision);
    const auto [result, at, severity] = largest_difference(found, exact_, tolerances);
    if (severity <= 1 && options.strategy == default_strategy()) {
      fastest_ = model;
      fastest_options_ = options;
    }
    if (severity == 0) return "agrees exactly";

    const bool is_gradient = result == model.outputs().size();
    const std::string place =
        is_gradient ? "the gradient in " + parameter_name(model, at) : element_name(model, model.outputs()[result], at);
    if (severity <= 1) {
      return fmt::format("agrees; the worst is {}, off by {:.1e} with {:.1e} allowed", place,
                         std::abs(found[result][at] - exact_[result][at]), tolerances[result][at]);
    }
    check_.differs = true;
    if (divergence_.empty()) divergence_ = locate(options, result, at);
    return fmt::format("DIFFERS: {} is {}, but {} on arena, with {:.1e} allowed", place,
                       describe_number(found[result][at]), describe_number(exact_[result][at]), tolerances[result][at]);
  }

  std::string locate(const Options& options, std::size_t result, std::size_t at) const try {
    const bool is_gradient = result == reference_.outputs().size();
    return find_first_divergence(evaluation_, options, is_gradient ? 0 : result,
                                 is_gradient ? std::optional(at) : std::nullopt);
  } catch (const Error& error) {
    return fmt::format("Where they part could not be traced: {}\n", error.what());
  }

  void check_gradient() {
    const Variable& objective = reference_.outputs().front();
    check_.is_finite = all_finite(exact_.front()) && (!objective.is_scalar || all_finite(exact_.back()));
    check_.text += fmt::format("gradient{}{}, against finite differences\n",
                               objective.is_scalar ? "" : " of a weighted sum of " + objective.name,
                               constraints_of(evaluation_.program).empty() ? "" : " in the free numbers");
    if (!check_.is_finite) return omit("the objective or its gradient is not finite");
    if (!weights_) return omit(missing_rule_.value_or(""));
    if (reference_.dimension() == 0) {
      check_.text += "  there are no parameters\n";
      return;
    }
    if (accurate_) {
      if (!all_finite(accurate_->front()) || !all_finite(accurate_->back()))
        return omit("an ode cannot be solved as accurately as finite differences need");
      report_solver_error(accurate_->back());
    }
    const auto [compared, worst, omission] =
        check_slopes(accurate_ ? bind_with_tight_odes(with(fastest_options_)) : fastest_, *weights_, evaluation_.x);
    if (worst) report(*worst, compared);
    if (!omission) return;
    const std::size_t others = reference_.dimension() - compared - 1;
    omit(fmt::format("{}, where {}{}", parameter_name(reference_, omission->position), omission->cause,
                     others > 0 ? fmt::format(", and {} more", others) : ""));
  }

  void report(const SlopeCheck::Worst& worst, std::size_t compared) {
    check_.differs = check_.differs || worst.severity() > 1;
    check_.worst_parameter = parameter_name(reference_, worst.position);
    const std::string group =
        worst.count > 1 ? fmt::format(" to {} together", parameter_name(reference_, worst.position + worst.count - 1))
                        : "";
    check_.text +=
        fmt::format("  {} over {} of {} parameters; the worst is {}{}: {:.10g} against {:.10g}, with {:.1e} allowed\n",
                    worst.severity() > 1 ? "DIFFERS" : "agrees", compared, reference_.dimension(),
                    check_.worst_parameter, group, worst.slope, worst.difference, worst.allowed);
  }

  void report_solver_error(const std::vector<double>& accurate) {
    double error = 0;
    for (std::size_t k = 0; k < accurate.size(); ++k) error = std::max(error, std::abs(exact_.back()[k] - accurate[k]));
    check_.text += fmt::format("  with tighter tolerances for each ode, which move it by up to {:.1e}\n", error);
  }

  void omit(const std::string& what) {
    is_complete_ = false;
    check_.text += fmt::format("  not compared: {}\n", what);
  }

  const Evaluation& evaluation_;
  Strategy own_;
  Model reference_;
  std::optional<std::string> missing_rule_;
  Weights weights_;
  Results exact_;
  Results tolerances_;
  Model fastest_;  ///< That agrees with the reference. Finite differences take many calls.
  Options fastest_options_{Strategy::Arena};
  std::optional<Results> accurate_;  ///< If there are odes: the results at tight tolerances.
  std::string divergence_;
  bool is_complete_ = true;
  CrossCheck check_;
};

}  // namespace
}  // namespace api

CrossCheck cross_check(const Evaluation& evaluation) { return api::Checker(evaluation).run(); }

}  // namespace vecfuse

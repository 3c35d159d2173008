#include <algorithm>
#include <cmath>
#include <limits>

#include "bench/harness/check.hpp"
#include "bench/models/models.hpp"
#include "diagnosis/numeric/sensitivity.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::bench {
namespace {

/// The sizes of rounding errors, relative to what they are errors of.
struct Rounding {
  numeric::Nudge nudge;
  double summation;  ///< Covers the order of a sum whose terms no nudge changes.
  double epsilon;
};

Rounding rounding_of(const Model& model, Precision precision) {
  // Only a device runs in single precision, and it adds up in a tree, whose error hardly grows with the rows.
  if (precision == Precision::F32) return {{1e-5, 1e-3}, 1e-5, std::numeric_limits<float>::epsilon()};
  std::size_t longest = 0;
  for (const auto& size : model.sizes()) longest = std::max(longest, size.second);
  return {numeric::kDoubleNudge, 1e-12 * std::max(1.0, static_cast<double>(longest) / 1000),
          std::numeric_limits<double>::epsilon()};
}

/// The function's results, each with its tolerance.
std::vector<Expected> probe(const VectorFunction& function, std::span<const double> x, Rounding rounding) {
  const std::vector<double> results = function(x);
  const numeric::Results measured = numeric::widen_by_nudging(
      {std::vector<double>(results.size())}, [&](auto point) { return numeric::Results{function(point)}; }, x,
      rounding.nudge);
  const double least = rounding.epsilon * numeric::largest_finite(results);
  std::vector<Expected> expected(results.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    expected[i] = {results[i], measured.front()[i] + rounding.summation * std::abs(results[i]) + least};
  }
  return expected;
}

bool has(const std::vector<Mode>& modes, Mode mode) { return std::ranges::find(modes, mode) != modes.end(); }

Reference measure(const Model& model, const std::vector<Mode>& modes, const CallArguments& call, Precision precision,
                  bool takes_differences) {
  const Rounding rounding = rounding_of(model, precision);
  const std::size_t dimension = model.dimension();
  Workspace workspace(model);
  const VectorFunction value = [&](auto x) { return std::vector{workspace.value(x)}; };
  const VectorFunction gradient = [&](auto x) {
    std::vector<double> slopes(dimension);
    workspace.gradient(x, slopes);
    return slopes;
  };

  Reference reference;
  reference.value = probe(value, call.x, rounding).front();
  if (modes == std::vector{Mode::Value}) return reference;

  // The direction is an input to nudge too: the product of a quadratic depends on nothing else.
  std::vector<double> both(call.x.begin(), call.x.end());
  if (has(modes, Mode::Jvp) || has(modes, Mode::Hvp))
    both.insert(both.end(), call.direction.begin(), call.direction.end());
  if (refusal_of(model, Mode::Gradient)) {
    const VectorFunction jvp = [&](auto inputs) {
      return std::vector{workspace.jvp(inputs.first(dimension), inputs.last(dimension)).derivative};
    };
    reference.slope = probe(jvp, both, rounding).front();
  } else {
    reference.gradient = probe(gradient, call.x, rounding);
  }
  for (std::size_t i = 0; i < reference.gradient.size(); ++i) {
    reference.slope.value += reference.gradient[i].value * call.direction[i];
    reference.slope.tolerance += reference.gradient[i].tolerance * std::abs(call.direction[i]);
  }
  if (takes_differences && (has(modes, Mode::Gradient) || has(modes, Mode::Jvp)))
    reference.slope_difference = finite_difference(value, call, {&reference.value, 1}, {&reference.slope, 1}).front();

  if (has(modes, Mode::Hvp)) {
    const VectorFunction hvp = [&](auto inputs) {
      std::vector<double> product(dimension);
      workspace.hvp(inputs.first(dimension), inputs.last(dimension), product);
      return product;
    };
    reference.hvp = probe(hvp, both, rounding);
    if (takes_differences)
      reference.hvp_difference = finite_difference(gradient, call, reference.gradient, reference.hvp);
  }
  return reference;
}

enum Part : std::uint8_t { Values, Gradient, Slope, Hvp, PartCount };

/// By Part. Each mode solves another system, with other steps, so each has its own value.
numeric::Results run_modes(const Model& model, const std::vector<Mode>& modes, const CallArguments& call) {
  Workspace workspace(model);
  numeric::Results results(PartCount);
  results[Values].push_back(workspace.value(call.x));
  if (modes != std::vector{Mode::Value} && !refusal_of(model, Mode::Gradient)) {
    results[Gradient].resize(model.dimension());
    results[Values].push_back(workspace.gradient(call.x, results[Gradient]));
  }
  if (has(modes, Mode::Jvp)) {
    const auto [value, derivative] = workspace.jvp(call.x, call.direction);
    results[Values].push_back(value);
    results[Slope].push_back(derivative);
  }
  if (has(modes, Mode::Hvp)) {
    results[Hvp].resize(model.dimension());
    workspace.hvp(call.x, call.direction, results[Hvp]);
  }
  return results;
}

void allow_for_odes(Reference& reference, const OdeVariants& variants, const std::vector<Mode>& modes,
                    const CallArguments& call) {
  const numeric::Results accurate = run_modes(variants.tight, modes, call);
  numeric::Results errors;
  for (const std::vector<double>& part : accurate) errors.emplace_back(part.size());
  std::optional<numeric::Results> own;  // For where the tight solver has failed.
  for (const Model& model : variants.loose) {
    const numeric::Results loose = run_modes(model, modes, call);
    if (!own) own = loose;
    numeric::widen_by_error(errors, loose, accurate);
    numeric::widen_by_error(errors, loose, *own);
  }
  reference.value.tolerance += numeric::largest_finite(errors[Values]);
  reference.slope.tolerance += numeric::largest_finite(errors[Slope]);
  for (std::size_t i = 0; i < reference.gradient.size(); ++i) {
    reference.gradient[i].tolerance += errors[Gradient][i];
    reference.slope.tolerance += errors[Gradient][i] * std::abs(call.direction[i]);
  }
  for (std::size_t i = 0; i < reference.hvp.size(); ++i) reference.hvp[i].tolerance += errors[Hvp][i];
}

}  // namespace

std::optional<std::string> refusal_of(const Model& model, Mode mode) try {
  Workspace(model).prepare(mode);
  return std::nullopt;
} catch (const Error& error) {
  if (error.kind() != Error::Kind::Program) throw;
  return error.what();
}

Reference model_reference(const Model& model, const std::optional<OdeVariants>& variants,
                          const std::vector<Mode>& modes, const CallArguments& call, Precision precision) {
  Reference reference = measure(model, modes, call, precision, !variants);
  if (!variants) return reference;
  allow_for_odes(reference, *variants, modes, call);
  Reference tight = measure(variants->tight, modes, call, precision, true);
  reference.slope_difference = tight.slope_difference;
  reference.hvp_difference = std::move(tight.hvp_difference);
  return reference;
}

}  // namespace vecfuse::bench

#include <algorithm>
#include <cmath>
#include <limits>

#include "bench/harness/check.hpp"
#include "bench/models/models.hpp"
#include "diagnosis/numeric/sensitivity.hpp"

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

}  // namespace

Reference model_reference(const Model& model, const std::vector<Mode>& modes, const CallArguments& call,
                          Precision precision) {
  const auto wanted = [&](Mode mode) { return std::ranges::find(modes, mode) != modes.end(); };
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

  reference.gradient = probe(gradient, call.x, rounding);
  if (wanted(Mode::Gradient) || wanted(Mode::Jvp)) {
    for (std::size_t i = 0; i < dimension; ++i) {
      reference.slope.value += reference.gradient[i].value * call.direction[i];
      reference.slope.tolerance += reference.gradient[i].tolerance * std::abs(call.direction[i]);
    }
    reference.slope_difference = finite_difference(value, call, {&reference.value, 1}, {&reference.slope, 1}).front();
  }

  if (wanted(Mode::Hvp)) {
    // The direction is an input to nudge too: the product of a quadratic depends on nothing else.
    std::vector<double> both(call.x.begin(), call.x.end());
    both.insert(both.end(), call.direction.begin(), call.direction.end());
    const VectorFunction hvp = [&](auto inputs) {
      std::vector<double> product(dimension);
      workspace.hvp(inputs.first(dimension), inputs.last(dimension), product);
      return product;
    };
    reference.hvp = probe(hvp, both, rounding);
    reference.hvp_difference = finite_difference(gradient, call, reference.gradient, reference.hvp);
  }
  return reference;
}

}  // namespace vecfuse::bench

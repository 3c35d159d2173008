#include "bench/models/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "bench/harness/difference.hpp"
#include "bench/harness/random.hpp"

namespace vecfuse::bench {
namespace {

/// The sizes of rounding errors, relative to what they are errors of.
struct Rounding {
  /// A nudge is large enough to change how every intermediate is rounded, so the change that it makes shows both the
  /// result's conditioning and its noise.
  double nudge;
  double summation;  ///< Covers the order of a sum whose terms no nudge changes.
  double epsilon;
};

constexpr double kLeastNudgedSize = 1e-3;
constexpr int kNudges = 4;
constexpr double kMargin = 20;  ///< For the few nudges all happening to change little.

/// From about 1e-9 to 2e-3.
constexpr Steps kSteps{0x1p-30, 8};

std::vector<double> nudged(std::span<const double> x, double relative_nudge, Random& random) {
  std::vector<double> moved(x.begin(), x.end());
  for (double& entry : moved) {
    entry += relative_nudge * random.signed_unit() * std::max(std::abs(entry), kLeastNudgedSize);
  }
  return moved;
}

Rounding rounding_of(const Model& model, Precision precision) {
  // Only a device runs in single precision, and it adds up in a tree, whose error hardly grows with the rows.
  if (precision == Precision::F32) return {1e-5, 1e-5, std::numeric_limits<float>::epsilon()};
  std::size_t longest = 0;
  for (const auto& size : model.sizes()) longest = std::max(longest, size.second);
  return {1e-11, 1e-12 * std::max(1.0, static_cast<double>(longest) / 1000), std::numeric_limits<double>::epsilon()};
}

/// The function's results, each with its tolerance.
std::vector<Expected> probe(const VectorFunction& function, std::span<const double> x, std::size_t size,
                            Rounding rounding) {
  std::vector<double> results(size);
  function(x, results);
  std::vector<Expected> expected(size);
  double largest = 0;
  for (std::size_t i = 0; i < size; ++i) {
    expected[i].value = results[i];
    if (std::isfinite(results[i])) largest = std::max(largest, std::abs(results[i]));
  }

  Random random(2);
  for (int nudge = 0; nudge < kNudges; ++nudge) {
    function(nudged(x, rounding.nudge, random), results);
    for (std::size_t i = 0; i < size; ++i) {
      const double change = std::abs(results[i] - expected[i].value);
      if (std::isfinite(change)) expected[i].tolerance = std::max(expected[i].tolerance, kMargin * change);
    }
  }
  for (Expected& entry : expected) {
    entry.tolerance += rounding.summation * std::abs(entry.value) + rounding.epsilon * largest;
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
  const VectorFunction value = [&](auto x, auto result) { result[0] = workspace.value(x); };
  const VectorFunction gradient = [&](auto x, auto result) { workspace.gradient(x, result); };

  Reference reference;
  reference.value = probe(value, call.x, 1, rounding).front();
  if (modes == std::vector{Mode::Value}) return reference;

  reference.gradient = probe(gradient, call.x, dimension, rounding);
  if (wanted(Mode::Gradient) || wanted(Mode::Jvp)) {
    for (std::size_t i = 0; i < dimension; ++i) {
      reference.slope.value += reference.gradient[i].value * call.direction[i];
      reference.slope.tolerance += reference.gradient[i].tolerance * std::abs(call.direction[i]);
    }
    reference.slope_difference = finite_difference(value, call, {&reference.value, 1}, kSteps).front();
  }

  if (wanted(Mode::Hvp)) {
    // The direction is an input to nudge too: the product of a quadratic depends on nothing else.
    std::vector<double> both(call.x.begin(), call.x.end());
    both.insert(both.end(), call.direction.begin(), call.direction.end());
    const VectorFunction hvp = [&](auto inputs, auto result) {
      workspace.hvp(inputs.first(dimension), inputs.last(dimension), result);
    };
    reference.hvp = probe(hvp, both, dimension, rounding);
    reference.hvp_difference = finite_difference(gradient, call, reference.gradient, kSteps);
  }
  return reference;
}

}  // namespace vecfuse::bench

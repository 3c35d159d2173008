#include "bench/harness/difference.hpp"

#include <cmath>

namespace vecfuse::bench {
namespace {

constexpr double kStepRatio = 8;

/// The line through a result's values one step ahead and one behind.
struct Chord {
  double slope;
  double middle;
};

std::vector<Chord> chords(const VectorFunction& function, const CallArguments& call, std::size_t size, double step) {
  std::vector<double> moved(call.x.size());
  const auto results_at = [&](double distance) {
    for (std::size_t i = 0; i < moved.size(); ++i) moved[i] = call.x[i] + distance * call.direction[i];
    std::vector<double> results(size);
    function(moved, results);
    return results;
  };
  const std::vector<double> ahead = results_at(step);
  const std::vector<double> behind = results_at(-step);
  std::vector<Chord> found(size);
  for (std::size_t i = 0; i < size; ++i) found[i] = {(ahead[i] - behind[i]) / (2 * step), (ahead[i] + behind[i]) / 2};
  return found;
}

/// Chords close in on the function as they shorten, unless they span a jump or a pole.
bool converges(Chord chord, Chord coarser, Expected result) {
  return std::abs(chord.middle - result.value) <= result.tolerance + std::abs(coarser.middle - chord.middle);
}

}  // namespace

// No one step suits every function. The error at a step is bounded by the rounding that the step magnifies, plus the
// change to the steps on either side, which is many times the truncation error. Going up from the smallest step, a
// tighter estimate is taken only if it agrees with the best so far: large steps may stride over a narrow feature and
// agree with each other on the wrong slope.
std::vector<Expected> finite_difference(const VectorFunction& function, const CallArguments& call,
                                        std::span<const Expected> results, Steps steps) {
  std::vector<Expected> best(results.size(), {0, INFINITY});
  double step = steps.smallest;
  std::vector<Chord> finer = chords(function, call, results.size(), step / kStepRatio);
  std::vector<Chord> current = chords(function, call, results.size(), step);
  for (int tried = 0; tried < steps.count; ++tried, step *= kStepRatio) {
    std::vector<Chord> coarser = chords(function, call, results.size(), step * kStepRatio);
    for (std::size_t i = 0; i < best.size(); ++i) {
      const double slope = current[i].slope;
      const double error =
          results[i].tolerance / step + std::abs(slope - finer[i].slope) + std::abs(slope - coarser[i].slope);
      const bool agrees = std::abs(slope - best[i].value) <= error + best[i].tolerance;
      if (error < best[i].tolerance && agrees && converges(current[i], coarser[i], results[i]))
        best[i] = {slope, error};
    }
    finer = std::move(current);
    current = std::move(coarser);
  }
  return best;
}

}  // namespace vecfuse::bench

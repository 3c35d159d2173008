#include "bench/difference.hpp"

#include <cmath>

namespace vecfuse::bench {
namespace {

constexpr double step_ratio = 8;

std::vector<double> central_difference(const VectorFunction& function, const Call& call, std::size_t size,
                                       double step) {
  std::vector<double> moved(call.x.size());
  const auto results_at = [&](double distance) {
    for (std::size_t i = 0; i < moved.size(); ++i) moved[i] = call.x[i] + distance * call.direction[i];
    std::vector<double> results(size);
    function(moved, results);
    return results;
  };
  std::vector<double> slopes = results_at(step);
  const std::vector<double> behind = results_at(-step);
  for (std::size_t i = 0; i < size; ++i) slopes[i] = (slopes[i] - behind[i]) / (2 * step);
  return slopes;
}

}  // namespace

// No one step suits every function. The error at a step is bounded by the rounding that the step magnifies, plus the
// change to the steps on either side, which is many times the truncation error. Going up from the smallest step, a
// tighter estimate is taken only if it agrees with the best so far: large steps may stride over a narrow feature and
// agree with each other on the wrong slope.
std::vector<Expected> finite_difference(const VectorFunction& function, const Call& call,
                                        std::span<const Expected> results, Steps steps) {
  std::vector<Expected> best(results.size(), {0, INFINITY});
  double step = steps.smallest;
  std::vector<double> finer = central_difference(function, call, results.size(), step / step_ratio);
  std::vector<double> slopes = central_difference(function, call, results.size(), step);
  for (int tried = 0; tried < steps.count; ++tried, step *= step_ratio) {
    std::vector<double> coarser = central_difference(function, call, results.size(), step * step_ratio);
    for (std::size_t i = 0; i < best.size(); ++i) {
      const double error =
          results[i].tolerance / step + std::abs(slopes[i] - finer[i]) + std::abs(slopes[i] - coarser[i]);
      if (error < best[i].tolerance && std::abs(slopes[i] - best[i].value) <= error + best[i].tolerance) {
        best[i] = {slopes[i], error};
      }
    }
    finer = std::move(slopes);
    slopes = std::move(coarser);
  }
  return best;
}

}  // namespace vecfuse::bench

#include "diagnosis/numeric/sensitivity.hpp"

namespace vecfuse::numeric {

// Both points are to one side of `x`, or a jump at a tie would count as rounding, and excuse a strategy that breaks the
// tie another way.
Results widen_by_nudging(Results tolerances, const std::function<Results(std::span<const double>)>& function,
                         std::span<const double> x, Nudge nudge) {
  constexpr int kNudges = 4;
  constexpr double kMargin = 20;  // For the few nudges all happening to change little.
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): a check must give the same answer each time.
  std::vector<double> near(x.size());
  std::vector<double> far(x.size());
  for (int trial = 0; trial < kNudges; ++trial) {
    for (std::size_t k = 0; k < x.size(); ++k) {
      const double step = nudge.share * random_weight(random) * std::max(std::abs(x[k]), nudge.least_size);
      near[k] = x[k] + step;
      far[k] = x[k] + 2 * step;
    }
    const Results from = function(near);
    const Results to = function(far);
    for (std::size_t r = 0; r < tolerances.size(); ++r) {
      for (std::size_t k = 0; k < tolerances[r].size(); ++k)
        if (const double change = std::abs(to[r][k] - from[r][k]); std::isfinite(change))
          tolerances[r][k] = std::max(tolerances[r][k], kMargin * change);
    }
  }
  return tolerances;
}

void widen_by_error(Results& tolerances, const Results& approximate, const Results& accurate) {
  constexpr double kMargin = 10;  // For two approximations that err in opposite ways, each by more than this one.
  for (std::size_t r = 0; r < tolerances.size(); ++r) {
    for (std::size_t k = 0; k < tolerances[r].size(); ++k)
      if (const double error = std::abs(approximate[r][k] - accurate[r][k]); std::isfinite(error))
        tolerances[r][k] = std::max(tolerances[r][k], kMargin * error);
  }
}

}  // namespace vecfuse::numeric

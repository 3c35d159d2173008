#pragma once

#include <cstddef>
#include <vector>

#include "bench/track/statistics.hpp"

namespace vecfuse::bench::track {

/// To tell how much runs differ by themselves.
constexpr std::size_t kEnoughRuns = 6;

struct Step {
  std::size_t at;  ///< The first run on the new level.
  double ratio;    ///< Of the new level to the one before.
};

/// Where one row's level changes by more than the threshold and its noise. One odd run between others is not a step.
/// `tests` is the number of rows that are searched.
std::vector<Step> find_steps(const std::vector<Estimate>& levels, double threshold, std::size_t tests);

}  // namespace vecfuse::bench::track

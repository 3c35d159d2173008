#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "bench/harness/timing.hpp"

// Times are compared by their logarithms, where a ratio is a difference and noise is close to symmetric.
namespace vecfuse::bench::track {

/// The chance that any interval of one comparison misses.
constexpr double kFamilyError = 0.05;

/// Of the logarithm of a time, or of a ratio.
struct Estimate {
  double value = 0;
  double variance = 0;
  double freedom = 0;  ///< Degrees of freedom of the variance; 0 if a single time hides it.
};

/// The mean without the lowest and the highest fifth, which is where a burst of noise puts its samples.
Estimate trimmed_level(const std::vector<double>& times);

/// The same, but a few times are all kept: an interval cannot spare their degrees of freedom.
Estimate level(const std::vector<double>& times);

/// The ratio of independent levels, by Yuen's test.
Estimate ratio_of(const Estimate& base, const Estimate& next);

/// The ratio of times that were taken in pairs, which cancels noise that lasts longer than a pair.
Estimate paired_ratio(const std::vector<double>& base, const std::vector<double>& next);

/// The ratio that the rows have in common. Its variance is that of predicting one more row from them.
Estimate common_ratio(const std::vector<Estimate>& ratios);

/// A standard deviation that outliers do not move, of numbers that scatter around zero.
double scatter(std::vector<double> deviations);

/// The t that |T| exceeds with this chance, in Student's distribution.
double critical_t(double chance, double freedom);

struct Change {
  double ratio = 1;
  std::optional<Interval> interval{};
};

/// With an interval that is one of `tests` which hold together, by Bonferroni's rule.
Change to_change(const Estimate& ratio, std::size_t tests);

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

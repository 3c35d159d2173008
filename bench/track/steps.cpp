#include <algorithm>
#include <cmath>
#include <span>

#include "bench/track/statistics.hpp"

namespace vecfuse::bench::track {
namespace {

/// The square of each run's margin of error. It is at least the usual one, since a few samples may agree by luck. In
/// a longer history it includes what neighbouring runs differ by beyond their samples' noise.
std::vector<double> squared_margins(const std::vector<Estimate>& levels, double chance) {
  std::vector<double> variances;
  std::vector<double> moves;
  double freedom = 0;
  for (std::size_t run = 0; run < levels.size(); ++run) {
    variances.push_back(levels[run].variance);
    freedom += levels[run].freedom;
    if (run > 0) moves.push_back(levels[run].value - levels[run - 1].value);
  }
  const double usual = median(variances);
  const double between = levels.size() < kEnoughRuns ? 0 : std::max(0.0, std::pow(scatter(moves), 2) / 2 - usual);
  const double t_within = critical_t(chance, freedom > 0 ? freedom : INFINITY);
  const double t_between = critical_t(chance, static_cast<double>(moves.size()));
  for (double& variance : variances) {  // Never 0, since they divide.
    variance = std::max(t_within * t_within * std::max(variance, usual) + t_between * t_between * between, 1e-18);
  }
  return variances;
}

/// Runs on one level.
struct Stretch {
  std::size_t begin;
  std::size_t end;
  double mean;
  double weight;  ///< 1 over the square of the mean's margin of error, so that a noisy run counts for little.
};

/// The median of each run and its neighbours, which keeps a step and drops a spike. Runs that alternate need it more
/// than once.
std::vector<double> without_spikes(const std::vector<Estimate>& levels) {
  std::vector<double> values(levels.size());
  std::ranges::transform(levels, values.begin(), &Estimate::value);
  for (std::vector<double> before; before != values;) {
    before = values;
    for (std::size_t run = 1; run + 1 < values.size(); ++run) {
      const auto [low, high] = std::minmax(before[run - 1], before[run + 1]);
      values[run] = std::clamp(before[run], low, high);
    }
  }
  return values;
}

/// A spike just before a step moves the stretch's start to a run that was still on the old level.
std::size_t first_on_level(const std::vector<Estimate>& levels, const Stretch& before, const Stretch& after) {
  for (std::size_t run = after.begin; run < after.end; ++run) {
    if (std::abs(levels[run].value - after.mean) <= std::abs(levels[run].value - before.mean)) return run;
  }
  return after.begin;
}

}  // namespace

std::vector<Step> find_steps(const std::vector<Estimate>& levels, double threshold, std::size_t tests) {
  if (levels.size() < 2) return {};
  const double chance = kFamilyError / static_cast<double>(tests * (levels.size() - 1));
  const std::vector<double> margins = squared_margins(levels, chance);
  const double least_size = std::log1p(threshold) + 1e-9;

  // Neighbours are joined, the most alike first, until all that are left differ by a step.
  std::vector<Stretch> stretches;
  for (const double value : without_spikes(levels)) {
    const std::size_t run = stretches.size();
    // A spike that took a neighbour's value is known no better than that neighbour.
    const double margin =
        value == levels[run].value ? margins[run] : std::ranges::max(std::span(margins).subspan(run - 1, 3));
    stretches.push_back({run, run + 1, value, 1 / margin});
  }
  for (;;) {
    auto weakest = stretches.end();
    double weakest_evidence = INFINITY;
    for (auto right = stretches.begin() + 1; right != stretches.end(); ++right) {
      const Stretch& left = right[-1];
      const double size = std::abs(right->mean - left.mean);
      const double evidence = size / std::sqrt(1 / left.weight + 1 / right->weight);
      if ((size > least_size && evidence > 1) || evidence >= weakest_evidence) continue;
      weakest = right;
      weakest_evidence = evidence;
    }
    if (weakest == stretches.end()) break;
    Stretch& left = weakest[-1];
    left.end = weakest->end;
    left.weight += weakest->weight;
    left.mean += (weakest->mean - left.mean) * weakest->weight / left.weight;
    stretches.erase(weakest);
  }

  std::vector<Step> steps;
  for (std::size_t i = 1; i < stretches.size(); ++i) {
    steps.push_back(
        {first_on_level(levels, stretches[i - 1], stretches[i]), std::exp(stretches[i].mean - stretches[i - 1].mean)});
  }
  return steps;
}

}  // namespace vecfuse::bench::track

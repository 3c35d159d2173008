#include "bench/track/steps.hpp"

#include <algorithm>
#include <cmath>

#include "bench/timing.hpp"

namespace vecfuse::bench::track {
namespace {

/// Of one run's level: what its samples show, or in a longer history what neighbouring runs do, if that is more.
double noise_of(const std::vector<Estimate>& levels) {
  constexpr std::size_t enough_runs = 6;
  std::vector<double> variances;
  std::vector<double> moves;
  for (std::size_t run = 0; run < levels.size(); ++run) {
    variances.push_back(levels[run].variance);
    if (run > 0) moves.push_back(levels[run].value - levels[run - 1].value);
  }
  const double within = std::sqrt(median(variances));
  return levels.size() < enough_runs ? within : std::max(within, scatter(moves) / std::sqrt(2.0));
}

/// Runs on one level.
struct Stretch {
  std::size_t begin;
  double runs;
  double mean;
};

/// The median of each run and its neighbours, which keeps a step and drops a spike. Runs that alternate need it more
/// than once.
std::vector<Stretch> without_spikes(const std::vector<Estimate>& levels) {
  std::vector<double> values(levels.size());
  std::ranges::transform(levels, values.begin(), &Estimate::value);
  for (std::vector<double> before; before != values;) {
    before = values;
    for (std::size_t run = 1; run + 1 < values.size(); ++run) {
      const auto [low, high] = std::minmax(before[run - 1], before[run + 1]);
      values[run] = std::clamp(before[run], low, high);
    }
  }
  std::vector<Stretch> stretches;
  stretches.reserve(values.size());
  for (std::size_t run = 0; run < values.size(); ++run) stretches.push_back({run, 1, values[run]});
  return stretches;
}

/// A spike just before a step moves the stretch's start to a run that was still on the old level.
std::size_t first_on_level(const std::vector<Estimate>& levels, const Stretch& before, const Stretch& after) {
  const std::size_t end = after.begin + static_cast<std::size_t>(after.runs);
  for (std::size_t run = after.begin; run < end; ++run) {
    if (std::abs(levels[run].value - after.mean) <= std::abs(levels[run].value - before.mean)) return run;
  }
  return after.begin;
}

}  // namespace

std::vector<Step> find_steps(const std::vector<Estimate>& levels, double threshold, std::size_t tests) {
  if (levels.size() < 2) return {};
  const double chance = family_error / static_cast<double>(tests * (levels.size() - 1));
  const double least_evidence = critical_t(chance, INFINITY) * noise_of(levels);
  const double least_size = std::log1p(threshold) + 1e-9;

  // Neighbours are joined, the most alike first, until all that are left differ by a step.
  std::vector<Stretch> stretches = without_spikes(levels);
  for (;;) {
    auto weakest = stretches.end();
    double weakest_evidence = INFINITY;
    for (auto right = stretches.begin() + 1; right != stretches.end(); ++right) {
      const Stretch& left = right[-1];
      const double size = std::abs(right->mean - left.mean);
      const double evidence = size / std::sqrt(1 / left.runs + 1 / right->runs);
      if ((size > least_size && evidence > least_evidence) || evidence >= weakest_evidence) continue;
      weakest = right;
      weakest_evidence = evidence;
    }
    if (weakest == stretches.end()) break;
    Stretch& left = weakest[-1];
    left.runs += weakest->runs;
    left.mean += (weakest->mean - left.mean) * weakest->runs / left.runs;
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

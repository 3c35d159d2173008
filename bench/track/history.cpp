#include "bench/track/history.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <tuple>

#include "bench/track/comparison.hpp"
#include "bench/track/row_name.hpp"

namespace vecfuse::bench::track {
namespace {

void sort_into_machines(History& history, const std::vector<Record>& runs) {
  std::vector<const Context*> machines;
  for (const Record& run : runs) {
    std::size_t machine = 0;
    while (machine < machines.size() && !mismatch(*machines[machine], run.context).empty()) ++machine;
    if (machine == machines.size()) machines.push_back(&run.context);
    history.machine_of_run.push_back(machine);
  }
  history.machines = machines.size();
}

/// For each run, the host's and the device's.
using Drifts = std::vector<std::array<Estimate, 2>>;

/// From the reference rows as they usually are on the run's machine and device.
Drifts drifts_of(const std::vector<Record>& runs, const History& history) {
  using Key = std::tuple<std::size_t, std::string, std::string>;
  const auto key = [&](std::size_t run, const RowRecord& row) {
    return Key{history.machine_of_run[run], row.name, row.device};
  };
  std::map<Key, std::vector<double>> times;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    for (const RowRecord& row : runs[run].rows) {
      if (is_reference(row.name)) times[key(run, row)].push_back(std::exp(trimmed_level(row.call).value));
    }
  }
  for (auto& [row, samples] : times) samples = {median(samples)};

  Drifts drifts;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    Record usual;
    for (const RowRecord& row : runs[run].rows) {
      if (is_reference(row.name)) usual.rows.push_back({row.name, times[key(run, row)]});
    }
    drifts.push_back({drift_between(usual, runs[run], false).ratio, drift_between(usual, runs[run], true).ratio});
  }
  return drifts;
}

/// In the order of the latest run, and then the rows that have gone.
std::vector<Timeline> tracked_times(const std::vector<Record>& runs) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  std::set<std::string> compiled;
  for (std::size_t run = runs.size(); run-- > 0;) {
    for (const RowRecord& row : runs[run].rows) {
      if (seen.insert(row.name).second) names.push_back(row.name);
      if (!row.compile.empty() && median(row.compile) >= kLeastTrackedCompileSeconds) compiled.insert(row.name);
    }
  }
  std::vector<Timeline> timelines;
  for (const std::string& name : names) {
    timelines.push_back({name, Quantity::Call});
    if (compiled.contains(name)) timelines.push_back({name, Quantity::Compile});
  }
  return timelines;
}

std::string condition_of(const RowRecord& row, Quantity quantity) {
  if (quantity == Quantity::Call || !row.compile_includes_start_up.value_or(false)) return row.device;
  return row.device + (row.device.empty() ? "" : ", ") + "with the compiler's start-up";
}

/// The position of the series, which is added if it is new.
std::size_t series_for(Timeline& timeline, std::size_t machine, const std::string& condition) {
  for (std::size_t at = 0; at < timeline.series.size(); ++at) {
    if (timeline.series[at].machine == machine && timeline.series[at].condition == condition) return at;
  }
  timeline.series.push_back({machine, condition});
  return timeline.series.size() - 1;
}

/// Of each reading of a series.
struct Levels {
  std::vector<Estimate> measured;
  std::vector<Estimate> corrected;
  bool has_lone_compile = false;
};

std::vector<Step> steps_of(const Levels& levels, double threshold, std::size_t tests) {
  if (!levels.has_lone_compile) return find_steps(levels.corrected, threshold, tests);
  // One reading of a compile need not follow the machine's drift, so it must cross the bar as measured too.
  // In a short history the bar is all that is known of its noise.
  const double bar = std::max(threshold, kLoneCompileThreshold * (levels.measured.size() < kEnoughRuns ? 2 : 1));
  const std::vector<Step> measured = find_steps(levels.measured, bar, tests);
  std::vector<Step> steps = find_steps(levels.corrected, bar, tests);
  std::erase_if(steps, [&](const Step& step) {
    const auto same = std::ranges::find(measured, step.at, &Step::at);
    return same == measured.end() || (same->ratio > 1) != (step.ratio > 1);
  });
  return steps;
}

}  // namespace

History trace(const std::vector<Record>& runs, double threshold) {
  History history{.timelines = tracked_times(runs)};
  sort_into_machines(history, runs);
  const Drifts drifts = drifts_of(runs, history);
  const std::vector<RowIndex> rows(runs.begin(), runs.end());
  const std::size_t tests = std::ranges::count_if(history.timelines, std::not_fn(is_reference), &Timeline::name);
  for (Timeline& timeline : history.timelines) {
    const bool reference = is_reference(timeline.name);
    std::map<std::size_t, Levels> levels;
    for (std::size_t run = 0; run < runs.size(); ++run) {
      const RowRecord* row = rows[run].find(timeline.name);
      if (row == nullptr || row->samples(timeline.quantity).empty()) continue;
      const std::vector<double>& samples = row->samples(timeline.quantity);
      const Estimate drift = reference ? Estimate{} : drifts[run][row->runs_on_device(timeline.quantity) ? 1 : 0];
      const Estimate own = trimmed_level(samples);
      const double factor = std::exp(-drift.value);
      const double time = std::exp(own.value);
      const std::size_t series =
          series_for(timeline, history.machine_of_run[run], condition_of(*row, timeline.quantity));
      levels[series].measured.push_back(own);
      levels[series].corrected.push_back({own.value - drift.value, own.variance + drift.variance, own.freedom});
      levels[series].has_lone_compile |= timeline.quantity == Quantity::Compile && samples.size() == 1;
      timeline.series[series].readings.push_back(
          {run, time, factor * time, factor * quantile(samples, 0.25), factor * quantile(samples, 0.75)});
    }
    if (reference) continue;
    for (const auto& [series, of_series] : levels) {
      for (const Step& step : steps_of(of_series, threshold, tests)) {
        timeline.series[series].readings[step.at].step = step.ratio;
      }
    }
  }
  return history;
}

}  // namespace vecfuse::bench::track

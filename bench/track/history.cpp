#include "bench/track/history.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "bench/timing.hpp"
#include "bench/track/comparison.hpp"
#include "bench/track/drift.hpp"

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

/// The reference rows as they usually are on one machine: each run gives them a sample.
Record usual_references(const std::vector<Record>& runs, const History& history, std::size_t machine) {
  std::map<std::string, std::vector<double>> times;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    if (history.machine_of_run[run] != machine) continue;
    for (const RowRecord& row : runs[run].rows) {
      if (is_reference(row.name)) times[row.name].push_back(std::exp(trimmed_level(row.call).value));
    }
  }
  Record usual;
  for (const auto& [name, samples] : times) usual.rows.push_back({name, {median(samples)}});
  return usual;
}

/// For each run, the host's and the device's.
using Drifts = std::vector<std::array<Estimate, 2>>;

Drifts drifts_of(const std::vector<Record>& runs, const History& history) {
  std::vector<Record> usual;
  usual.reserve(history.machines);
  for (std::size_t machine = 0; machine < history.machines; ++machine) {
    usual.push_back(usual_references(runs, history, machine));
  }
  Drifts drifts;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const Record& base = usual[history.machine_of_run[run]];
    drifts.push_back({drift_between(base, runs[run], false).ratio, drift_between(base, runs[run], true).ratio});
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
      if (!row.compile.empty() && median(row.compile) >= least_tracked_compile_seconds) compiled.insert(row.name);
    }
  }
  std::vector<Timeline> timelines;
  for (const std::string& name : names) {
    timelines.push_back({name, Quantity::Call});
    if (compiled.contains(name)) timelines.push_back({name, Quantity::Compile});
  }
  return timelines;
}

}  // namespace

History trace(const std::vector<Record>& runs, double threshold) {
  History history{.timelines = tracked_times(runs)};
  sort_into_machines(history, runs);
  const Drifts drifts = drifts_of(runs, history);
  for (Timeline& timeline : history.timelines) {
    const bool reference = is_reference(timeline.name);
    timeline.by_machine.resize(history.machines);
    std::vector<std::vector<Estimate>> levels(history.machines);
    bool lone_compile = false;
    for (std::size_t run = 0; run < runs.size(); ++run) {
      const RowRecord* row = runs[run].find(timeline.name);
      if (row == nullptr || row->samples(timeline.quantity).empty()) continue;
      const std::vector<double>& samples = row->samples(timeline.quantity);
      lone_compile |= timeline.quantity == Quantity::Compile && samples.size() == 1;
      const Estimate drift = reference ? Estimate{} : drifts[run][runs_on_device(*row, timeline.quantity) ? 1 : 0];
      const Estimate own = trimmed_level(samples);
      const double factor = std::exp(-drift.value);
      const double time = std::exp(own.value);
      const std::size_t machine = history.machine_of_run[run];
      levels[machine].push_back(ratio_of(drift, own));
      timeline.by_machine[machine].push_back(
          {run, time, factor * time, factor * quantile(samples, 0.25), factor * quantile(samples, 0.75)});
    }
    if (reference) continue;
    const double least = lone_compile ? std::max(threshold, lone_compile_threshold) : threshold;
    for (std::size_t machine = 0; machine < history.machines; ++machine) {
      for (const Step& step : find_steps(levels[machine], least, history.timelines.size())) {
        timeline.by_machine[machine][step.at].step = step.ratio;
      }
    }
  }
  return history;
}

}  // namespace vecfuse::bench::track

#include <map>

#include "bench/track/ab.hpp"
#include "bench/track/executable.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::bench::track {
namespace {

using Names = std::vector<std::string>;

bool try_to_add(DryRun& dry_run, const Side& base, const Job& job, BaseFailures& failures) {
  try {
    dry_run.add(base, job);
    return true;
  } catch (const FailedCheck& failure) {
    failures.notes.push_back(base_failure(failure.what()));
    failures.failed_check = true;
  } catch (const Error& error) {
    failures.notes.push_back({"The base cannot run all of the suite", error.what()});
  }
  return false;
}

bool works(const Side& base, const Job& job) {
  DryRun dry_run;
  BaseFailures failures;
  return try_to_add(dry_run, base, job, failures);
}

/// One empty name stands for all, in a job that names none.
Names or_all(const Names& names) { return names.empty() ? Names{""} : names; }

Job narrowed(Job job, const Names& strategies, const Names& modes) {
  if (!modes.front().empty()) job = job.with_modes(modes);
  return strategies.front().empty() ? job : job.with_strategies(strategies);
}

/// Each strategy is tried in each mode, and those that work in the same modes share a job.
std::vector<Job> working_parts(const Side& base, const Job& job) {
  const Names strategies = or_all(job.strategies());
  const Names modes = or_all(job.modes());
  if (strategies.size() * modes.size() == 1) return {};
  std::map<Names, Names> strategies_by_modes;
  for (const std::string& strategy : strategies) {
    Names working = modes;
    std::erase_if(working, [&](const std::string& mode) { return !works(base, narrowed(job, {strategy}, {mode})); });
    if (!working.empty()) strategies_by_modes[working].push_back(strategy);
  }
  std::vector<Job> parts;
  parts.reserve(strategies_by_modes.size());
  for (const auto& [working, group] : strategies_by_modes) parts.push_back(narrowed(job, group, working));
  return parts;
}

}  // namespace

void DryRun::add(const Side& side, const Job& job) {
  records.push_back(side.measure(job));
  jobs.push_back(job);
}

Record DryRun::all_rows(const Side& side) const {
  require_distinct_rows(jobs, records);
  Record all{side.name, records.empty() ? Context{} : records.front().context};
  for (const Record& record : records) all.rows.insert(all.rows.end(), record.rows.begin(), record.rows.end());
  return all;
}

std::size_t DryRun::job_with(const std::string& row) const {
  std::size_t job = 0;
  while (records[job].find(row) == nullptr) ++job;
  return job;
}

DryRun dry_run_what_works(const Side& base, BaseFailures& failures) {
  DryRun dry_run;
  for (const Job& job : base.jobs) {
    if (try_to_add(dry_run, base, job, failures)) continue;
    for (const Job& part : working_parts(base, job)) try_to_add(dry_run, base, part, failures);
  }
  return dry_run;
}

}  // namespace vecfuse::bench::track

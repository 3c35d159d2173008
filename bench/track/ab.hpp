#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bench/track/comparison.hpp"
#include "bench/track/suite.hpp"

// Timing two builds in turns, and the dry run that comes first.
namespace vecfuse::bench::track {

struct Side {
  std::string name;
  std::vector<Job> jobs;
  /// One fresh process. Throws as run_job does.
  std::function<Record(const Job&)> measure;
};

/// Times both sides in `rounds` pairs of processes for each job, and then the suspect rows in up to eight times as
/// many. Throws Error if they do not compare. `show` is told what is going on.
Comparison ab(const Side& base, const Side& next, const Rules& rules, std::size_t rounds,
              const std::function<void(const std::string&)>& show);

/// What one untimed process for each job finds: the rows of a side. It also fills the caches of files and drivers.
struct DryRun {
  std::vector<Job> jobs;
  std::vector<Record> records;

  /// Throws as the side does.
  void add(const Side& side, const Job& job);
  /// Throws Error if two jobs give the same row.
  Record all_rows(const Side& side) const;
  /// The position of the job that gives this row, which one must.
  std::size_t job_with(const std::string& row) const;
};

/// A base may lack a strategy, a mode, a workload or a feature of the language, or fail a cross-check. Its dry run has
/// the parts of the jobs that work.
DryRun dry_run_what_works(const Side& base, BaseFailures& failures);

/// Notes a cross-check that failed in the base.
inline Note base_failure(const std::string& cause) { return {"A cross-check failed in the base", cause}; }

}  // namespace vecfuse::bench::track

#pragma once

#include <string>
#include <vector>

#include "bench/track/ab.hpp"

namespace vecfuse::bench::track {

/// What one untimed process for each job finds: the rows of a side. It also fills the caches of files and drivers.
struct DryRun {
  std::vector<Job> jobs;
  std::vector<Record> records;

  /// Throws Error if two jobs give the same row.
  Record all_rows(const Side& side) const;
  /// The position of the job that gives this row, which one must.
  std::size_t job_with(const std::string& row) const;
};

/// Throws as the side does.
DryRun dry_run_all(const Side& side);

/// A base may lack a strategy, a mode, a workload or a feature of the language, or fail a cross-check. Its dry run has
/// the parts of the jobs that work.
DryRun dry_run_what_works(const Side& base, BaseFailures& failures);

/// Notes a cross-check that failed in the base.
Note base_failure(const std::string& cause);

}  // namespace vecfuse::bench::track

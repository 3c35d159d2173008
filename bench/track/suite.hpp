#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "bench/track/record.hpp"

// A suite is a list of plain fusebench commands. So any release can run it, even one that has no `suite`.
namespace vecfuse::bench::track {

/// What one process runs: one function at one size.
struct Job {
  std::string origin;                  ///< The file and the line.
  std::vector<std::string> arguments;  ///< Each flag is a word of its own.

  /// Those that it names. Empty if it runs all.
  std::vector<std::string> strategies() const;
  std::vector<std::string> modes() const;

  Job with_strategies(const std::vector<std::string>& strategies) const;
  Job with_modes(const std::vector<std::string>& modes) const;
};

struct Suite {
  std::vector<Job> jobs;
  std::vector<std::filesystem::path> files;  ///< Its own, and those that it names.
};

/// Paths in the text are relative to the folder of `file`. A fault throws Error, with its line.
Suite parse_suite(std::string_view text, const std::filesystem::path& file);

/// The default chain, on the rows that run on the CPU.
Suite default_suite();

/// Throws Error if two jobs give a row of the same name. There is a record for each job.
void require_distinct_rows(const std::vector<Job>& jobs, const std::vector<Record>& records);

/// One JSON file from those of a suite's processes, each of which gives a row one sample. The label may be empty.
std::string merge_runs(const std::vector<std::string>& texts, const std::string& label);

}  // namespace vecfuse::bench::track

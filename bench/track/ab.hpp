#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bench/track/comparison.hpp"
#include "bench/track/suite.hpp"

namespace vecfuse::bench::track {

struct Side {
  std::string name;
  std::vector<Job> jobs;
  /// One fresh process. Throws as Executable::run does.
  std::function<Record(const Job&)> measure;
};

/// Times both sides in `rounds` pairs of processes for each job, and then the suspect rows in up to eight times as
/// many. Throws Error if they do not compare. `show` is told what is going on.
Comparison ab(const Side& base, const Side& next, const Rules& rules, std::size_t rounds,
              const std::function<void(const std::string&)>& show);

}  // namespace vecfuse::bench::track

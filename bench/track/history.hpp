#pragma once

#include <string>
#include <vector>

#include "bench/track/record.hpp"
#include "bench/track/statistics.hpp"

// Each time over many runs.
namespace vecfuse::bench::track {

/// In seconds.
struct Reading {
  std::size_t run;
  double measured;
  double time;  ///< Corrected for drift, as its quartiles are.
  double low;
  double high;
  double step = 1;  ///< The ratio of the step that this run makes, if any.
};

/// Readings that compare with each other.
struct Series {
  std::size_t machine;
  std::string condition;  ///< What else they share, for people: a device, or a compiler's start-up.
  std::vector<Reading> readings{};
};

struct Timeline {
  std::string name;
  Quantity quantity;
  std::vector<Series> series{};
};

struct History {
  std::vector<std::size_t> machine_of_run;  ///< Runs that `compare` would refuse are on different machines.
  std::size_t machines = 0;
  std::vector<Timeline> timelines;
};

History trace(const std::vector<Record>& runs, double threshold);

}  // namespace vecfuse::bench::track

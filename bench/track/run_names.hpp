#pragma once

#include <string>
#include <vector>

#include "bench/track/record.hpp"

// What a report calls its runs.
namespace vecfuse::bench::track {

/// Each run's revision, or else its file. Runs of one name get as much of their paths as tells them apart.
std::vector<std::string> run_names(const std::vector<Record>& runs);

/// Short enough for the ticks of one axis. Long names lose the start and the end that they all share.
std::vector<std::string> tick_names(const std::vector<std::string>& names);

}  // namespace vecfuse::bench::track

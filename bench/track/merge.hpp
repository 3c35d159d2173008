#pragma once

#include <string>
#include <vector>

namespace vecfuse::bench::track {

/// One JSON file from those of a suite's processes, each of which gives a row one sample. The label may be empty.
std::string merge_runs(const std::vector<std::string>& texts, const std::string& label);

}  // namespace vecfuse::bench::track

#pragma once

#include "bench/track/comparison.hpp"

namespace vecfuse::bench::track {

/// The verdict from two stored runs. Throws Error if they do not compare.
Comparison compare(const Record& base, const Record& next, const Rules& rules);

}  // namespace vecfuse::bench::track

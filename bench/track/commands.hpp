#pragma once

#include "bench/harness/console.hpp"
#include "bench/track/request.hpp"

namespace vecfuse::bench::track {

/// False for a regression or a failed cross-check. Input that cannot be used throws Error or std::runtime_error.
bool carry_out(const Request& request, const Console& console);

}  // namespace vecfuse::bench::track

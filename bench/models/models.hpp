#pragma once

#include "bench/harness/benchmark.hpp"
#include "bench/harness/settings.hpp"

namespace vecfuse::bench {

/// The contest of `--model`, or one for each workload and size. Settings that cannot work throw Error.
Schedule schedule_models(const Settings& settings);

}  // namespace vecfuse::bench

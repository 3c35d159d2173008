#pragma once

#include "bench/harness/benchmark.hpp"
#include "bench/harness/settings.hpp"

namespace vecfuse::bench {

/// The benchmark of `--model`, or one for each workload and size. Settings that cannot work throw Error.
BenchmarkList schedule_models(const Settings& settings);

}  // namespace vecfuse::bench

#pragma once

#include "bench/harness/benchmark.hpp"
#include "bench/harness/console.hpp"
#include "bench/harness/settings.hpp"

namespace vecfuse::bench {

/// The benchmarks that the settings ask for. Settings that cannot work throw Error, before anything is run.
BenchmarkList schedule(const Settings& settings);

enum class Checks { Passed, Inconclusive, Failed };

/// Checks and times the benchmarks, and reports them. If a cross-check fails, no timing is reported.
Checks run(const BenchmarkList& benchmarks, const Settings& settings, const Console& console);

}  // namespace vecfuse::bench

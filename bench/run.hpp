#pragma once

#include "bench/console.hpp"
#include "bench/contest.hpp"
#include "bench/settings.hpp"

namespace vecfuse::bench {

/// The contests that the settings ask for. Settings that cannot work throw Error, before anything is run.
Schedule schedule(const Settings& settings);

/// Checks and times the contests, and reports them. False if a cross-check failed: then no timing is reported.
bool run(const Schedule& contests, const Settings& settings, const Console& console);

}  // namespace vecfuse::bench

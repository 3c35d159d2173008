#pragma once

#include <iosfwd>

#include "bench/contest.hpp"
#include "bench/settings.hpp"

namespace vecfuse::bench {

struct Console {
  std::ostream& out;
  std::ostream& err;
  bool shows_progress = false;  ///< On `err`, in a line that is rewritten.
};

/// The contests that the settings ask for. Settings that cannot work throw Error, before anything is run.
Schedule schedule(const Settings& settings);

/// Checks and times the contests, and reports them. False if a cross-check failed: then no timing is reported.
bool run(const Schedule& contests, const Settings& settings, const Console& console);

}  // namespace vecfuse::bench

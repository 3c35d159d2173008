#pragma once

#include <stdexcept>
#include <string>

#include "bench/track/suite.hpp"

// Running a build of fusebench, of any release.
namespace vecfuse::bench::track {

/// A job's results were wrong.
struct FailedCheck : std::runtime_error {
  using runtime_error::runtime_error;
};

/// A name without a slash is looked for on the PATH. Throws Error if the program is not fusebench.
void require_fusebench(const std::string& program);

/// Runs the job in a fresh process, and gives its JSON. Throws FailedCheck; Error if the build refuses the job; and
/// std::runtime_error if it crashes. Their messages start with `prefix`.
std::string run_job(const std::string& program, const Job& job, const std::string& prefix);

/// The file of libvecfuse that it loads, or nothing if that cannot be told.
std::string library_of(const std::string& program);

}  // namespace vecfuse::bench::track

#pragma once

#include <stdexcept>
#include <string>

#include "bench/track/suite.hpp"

namespace vecfuse::bench::track {

/// A job's results were wrong.
struct FailedCheck : std::runtime_error {
  using runtime_error::runtime_error;
};

/// A build of fusebench, of any release.
class Executable {
 public:
  /// A name without a slash is looked for on the PATH. Throws Error if the program is not fusebench.
  explicit Executable(std::string path);

  /// The one that is running.
  static Executable self();

  /// Runs the job in a fresh process, and gives its JSON. Throws FailedCheck; Error if the build refuses the job; and
  /// std::runtime_error if it crashes.
  std::string run(const Job& job) const;

  /// The file of libvecfuse that it loads, or nothing if that cannot be told.
  std::string library() const;

 private:
  Executable(std::string path, std::string prefix) : path_(std::move(path)), prefix_(std::move(prefix)) {}

  std::string path_;
  std::string prefix_;  ///< Names it in messages.
};

}  // namespace vecfuse::bench::track

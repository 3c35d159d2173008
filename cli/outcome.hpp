#pragma once

#include <string>

namespace vecfuse::cli {

enum class Status { Ran = 0, Failed = 1, BadInput = 2, Unavailable = 3, Inconclusive = 4 };

/// What a command that ran has to say. One that could not run throws instead, and leaves standard output empty.
struct Outcome {
  std::string text;
  Status status = Status::Ran;
  std::string notes{};  ///< For standard error, in whole lines.

  void note(const std::string& lines) { notes += "vecfuse: " + lines; }
};

}  // namespace vecfuse::cli

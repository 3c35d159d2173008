#pragma once

#include <sys/wait.h>

#include <cstdlib>
#include <string>

#include "io/files.hpp"
#include "tests/support/folder.hpp"

struct Outcome {
  int status;  ///< -1 for a signal.
  std::string out;
  std::string err;
};

/// Runs `environment program arguments` in the folder. The arguments may redirect its output elsewhere.
inline Outcome run_in(const Folder& folder, const std::string& program, const std::string& arguments,
                      const std::string& environment = "") {
  const std::string command =
      "cd '" + folder.path().string() + "' && " + environment + " '" + program + "' >out 2>err " + arguments;
  const int status = std::system(command.c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, vecfuse::io::read_text(folder.path() / "out"),
          vecfuse::io::read_text(folder.path() / "err")};
}

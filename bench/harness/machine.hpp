#pragma once

#include <string>

// Facts about this build and this machine.
namespace vecfuse::bench {

struct Build {
  std::string commit;  ///< With `-dirty` after it if tracked files differed; `unknown` without git.
  std::string type;    ///< CMake's build type, and any sanitizers.
  std::string compiler;
  std::string llvm;  ///< `none` without the JIT.
  bool optimised;
};

const Build& build();

std::string cpu_name();

/// Throws Error, naming `what`, if this process cannot have that much memory.
void require_memory(double bytes, const std::string& what);

}  // namespace vecfuse::bench

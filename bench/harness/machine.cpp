#include "bench/harness/machine.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include <algorithm>
#include <fstream>
#include <optional>

#include "os/memory.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::bench {
namespace {

#include "commit.inc"

/// The value on the first line `KEY: VALUE` of a file such as /proc/cpuinfo.
std::optional<std::string> field(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const std::size_t colon = line.find(':');
    if (!line.starts_with(key) || colon == std::string::npos) continue;
    return line.substr(std::min(line.find_first_not_of(" \t", colon + 1), line.size()));
  }
  return std::nullopt;
}

}  // namespace

const Build& build() {
#ifdef __OPTIMIZE__
  constexpr bool kOptimised = true;
#else
  constexpr bool kOptimised = false;
#endif
  static const Build facts{commit, VECFUSE_BUILD_TYPE, VECFUSE_COMPILER, VECFUSE_LLVM, kOptimised};
  return facts;
}

std::string cpu_name() {
  if (const auto name = field("/proc/cpuinfo", "model name")) return *name;
  // Linux on Arm gives numbers in place of a name.
  utsname system{};
  uname(&system);
  const std::optional<std::string> maker = field("/proc/cpuinfo", "CPU implementer");
  const std::optional<std::string> part = field("/proc/cpuinfo", "CPU part");
  const std::string architecture = system.machine;
  return maker && part ? fmt::format("{} {}:{}", architecture, *maker, *part) : architecture;
}

void require_memory(double bytes, const std::string& what) {
  // An allocation beyond this may well succeed, and the process be killed when it touches the pages.
  auto available = static_cast<double>(os::available_memory());
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0)
    available = std::min(available, static_cast<double>(limit.rlim_cur));
  if (bytes <= available) return;
  throw Error(Error::Kind::Usage,
              fmt::format("{} does not fit in memory: it needs about {:.1f} GiB, and {:.1f} GiB is available", what,
                          bytes / 0x1p30, available / 0x1p30));
}

}  // namespace vecfuse::bench

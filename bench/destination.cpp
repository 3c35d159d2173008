#include "bench/destination.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "vecfuse/error.hpp"

namespace vecfuse::bench {

namespace fs = std::filesystem;

void require_writable(std::string_view flag, const fs::path& path, const std::vector<fs::path>& inputs) {
  const auto refuse = [&](std::string_view cause) {
    throw Error(Error::Kind::Usage, fmt::format("{}: cannot write {}: {}", flag, path.string(), cause));
  };
  std::error_code ignored;
  for (const fs::path& input : inputs) {
    if (fs::equivalent(path, input, ignored)) refuse("it is an input of this run");
  }
  if (fs::is_directory(path, ignored)) refuse("it is a folder");
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) refuse(std::strerror(errno));
  if (fs::is_other(path, ignored)) return;  // A pipe or a device is written in place.

  const fs::path target = fs::exists(path, ignored) ? fs::canonical(path, ignored) : path;
  std::string trial = (target.parent_path() / ".fusebench-XXXXXX").string();
  const int descriptor = mkstemp(trial.data());
  if (descriptor < 0) refuse(std::strerror(errno));
  close(descriptor);
  unlink(trial.c_str());
}

}  // namespace vecfuse::bench

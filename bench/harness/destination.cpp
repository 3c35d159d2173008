#include "bench/harness/destination.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "io/files.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::bench {

namespace fs = std::filesystem;

namespace {

/// The standard output or error if it goes to this path, or else null.
std::FILE* standard_stream_at(const fs::path& path) {
  using Status = struct stat;
  Status target{};
  if (stat(path.c_str(), &target) != 0) return nullptr;
  for (std::FILE* stream : {stdout, stderr}) {
    Status open{};
    if (fstat(fileno(stream), &open) == 0 && open.st_dev == target.st_dev && open.st_ino == target.st_ino)
      return stream;
  }
  return nullptr;
}

}  // namespace

void require_writable(std::string_view flag, const fs::path& path, const std::vector<fs::path>& inputs) {
  const auto refuse = [&](std::string_view cause) {
    throw Error(Error::Kind::Usage, fmt::format("{}: cannot write {}: {}", flag, path.string(), cause));
  };
  std::error_code ignored;
  for (const fs::path& input : inputs) {
    if (fs::equivalent(path, input, ignored)) refuse("it is an input of this run");
  }
  if (fs::is_directory(path, ignored)) refuse("it is a folder");
  if (standard_stream_at(path) != nullptr) return;
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) refuse(std::strerror(errno));
  if (fs::is_other(path, ignored)) return;  // A pipe or a device is written in place.

  const fs::path target = fs::exists(path, ignored) ? fs::canonical(path, ignored) : path;
  std::string trial = (target.parent_path() / ".fusebench-XXXXXX").string();
  const int descriptor = mkstemp(trial.data());
  if (descriptor < 0) refuse(std::strerror(errno));
  close(descriptor);
  unlink(trial.c_str());
}

bool is_stream(const fs::path& path) { return standard_stream_at(path) != nullptr || fs::is_other(path); }

void write_result(const fs::path& path, std::string_view text) {
  std::FILE* stream = standard_stream_at(path);
  if (stream == nullptr) return io::write_text(path, text);
  if (std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0) return;
  throw Error(Error::Kind::Usage, fmt::format("{}: cannot write the file: {}", path.string(), std::strerror(errno)));
}

}  // namespace vecfuse::bench

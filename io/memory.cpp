#include "io/memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <limits>
#include <locale>
#include <new>
#include <optional>
#include <stdexcept>

namespace vecfuse::io {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t kNoLimit = std::numeric_limits<std::uint64_t>::max();

class OutOfMemory : public std::bad_alloc {
 public:
  explicit OutOfMemory(const std::string& message) : message_(message) {}
  const char* what() const noexcept override { return message_.what(); }

 private:
  std::runtime_error message_;  ///< A string whose copies cannot throw.
};

/// The number that follows `key` in a file, or with no key the first word.
std::optional<std::uint64_t> number_in(const fs::path& path, std::string_view key = {}) {
  std::ifstream file(path);
  file.imbue(std::locale::classic());
  for (std::string word; !key.empty() && file >> word && word != key;) {
  }
  std::uint64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

/// The names that one version of control groups uses.
struct Hierarchy {
  std::string_view controllers;
  const char* mount;
  const char* limit;
  const char* usage;
  std::array<const char*, 2> caches;  ///< Counted as usage, but given up on demand.
};

constexpr std::array kHierarchies{
    Hierarchy{"::/", "sys/fs/cgroup", "memory.max", "memory.current", {"active_file", "inactive_file"}},
    Hierarchy{":memory:/",
              "sys/fs/cgroup/memory",
              "memory.limit_in_bytes",
              "memory.usage_in_bytes",
              {"total_active_file", "total_inactive_file"}},
};

std::uint64_t room_in_group(const fs::path& folder, const Hierarchy& hierarchy) {
  const std::optional<std::uint64_t> limit = number_in(folder / hierarchy.limit);
  if (!limit) return kNoLimit;
  std::uint64_t used = number_in(folder / hierarchy.usage).value_or(0);
  for (const char* cache : hierarchy.caches)
    used -= std::min(used, number_in(folder / "memory.stat", cache).value_or(0));
  return *limit - std::min(*limit, used);
}

}  // namespace

std::uint64_t available_memory(const fs::path& root) {
  std::uint64_t least = kNoLimit;
  if (const auto kib = number_in(root / "proc/meminfo", "MemAvailable:"))
    least = (*kib + number_in(root / "proc/meminfo", "SwapFree:").value_or(0)) << 10;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    for (const Hierarchy& hierarchy : kHierarchies) {
      const std::size_t at = line.find(hierarchy.controllers);
      if (at == std::string::npos) continue;
      for (fs::path group = line.substr(at + hierarchy.controllers.size());; group = group.parent_path()) {
        least = std::min(least, room_in_group(root / hierarchy.mount / group, hierarchy));
        if (!group.has_relative_path()) break;
      }
    }
  }
  return least;
}

void require_memory(double bytes, const std::function<std::string()>& what) {
  constexpr double kNotWorthAsking = 64 << 20;
  if (bytes < kNotWorthAsking) return;
  const auto available = static_cast<double>(available_memory());
  if (bytes <= available) return;
  throw OutOfMemory(fmt::format("out of memory: {} needs {}, but {} is available", what(), describe_bytes(bytes),
                                describe_bytes(available)));
}

void require_memory_to_read(std::size_t bytes, const std::string& origin) {
  require_memory(static_cast<double>(bytes), [&] { return "reading " + origin; });
}

// Not by type, since the library and a tool each have their own copy of the class.
bool names_its_cause(const std::bad_alloc& error) {
  return std::string_view(error.what()).starts_with("out of memory");
}

std::string describe_bytes(double bytes) {
  constexpr std::array kUnits{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < kUnits.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.4g} {}", bytes, kUnits.at(unit));
}

}  // namespace vecfuse::io

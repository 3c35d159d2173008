#include "os/memory.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <limits>
#include <locale>
#include <new>
#include <optional>
#include <stdexcept>

namespace vecfuse::os {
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

/// The room in one control group of either version, or no limit if there is no such folder.
std::uint64_t room_in_group(const fs::path& folder) {
  const auto file = [&](const char* name) { return number_in(folder / name); };
  const auto stat = [&](const char* key) { return number_in(folder / "memory.stat", key); };
  // Caches count as usage, but are given up on demand. Version 1 tells only the kernel's whole share, mostly caches.
  const auto room = [](auto limit, auto usage, auto... caches) {
    const std::uint64_t used = usage.value_or(0) - std::min(usage.value_or(0), (caches.value_or(0) + ...));
    return limit ? *limit - std::min(*limit, used) : kNoLimit;
  };
  if (const auto limit = file("memory.max"))
    return room(limit, file("memory.current"), stat("active_file"), stat("inactive_file"), stat("slab_reclaimable"));
  const auto nested = stat("hierarchical_memory_limit");  // Also of the groups above, which a container cannot see.
  return room(nested ? nested : file("memory.limit_in_bytes"), file("memory.usage_in_bytes"), stat("total_active_file"),
              stat("total_inactive_file"), file("memory.kmem.usage_in_bytes"));
}

}  // namespace

std::uint64_t available_memory(const fs::path& root) {
  std::uint64_t least = kNoLimit;
  if (const auto kib = number_in(root / "proc/meminfo", "MemAvailable:"))
    least = (*kib + number_in(root / "proc/meminfo", "SwapFree:").value_or(0)) << 10;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",memory,") == std::string::npos) continue;
    // Version 2 lists no controllers. A mount of several has the name of them all, or of each.
    for (const std::string& mount : {controllers, std::string(controllers.empty() ? "unified" : "memory")}) {
      for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
        least = std::min(least, room_in_group(root / "sys/fs/cgroup" / mount / group));
        if (group.empty()) break;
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

}  // namespace vecfuse::os

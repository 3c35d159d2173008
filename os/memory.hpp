#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <new>
#include <string>

// Linux grants more memory than it has, and kills the process that then uses it. So large needs are checked first.
namespace vecfuse::os {

/// What this process can still fill: the least of the machine's free memory and the room in its control groups.
/// `root` is where /proc and /sys are.
std::uint64_t available_memory(const std::filesystem::path& root = "/");

/// Throws std::bad_alloc if there are not that many bytes. `what` gives the subject of its message.
void require_memory(double bytes, const std::function<std::string()>& what);

/// require_memory, for what a reader is about to fill.
void require_memory_to_read(std::size_t bytes, const std::string& origin = "the data");

/// Before appending to a vector or string. If it must move, it takes its size again: for the copy, and then to grow.
template <class Container>
void require_room(const Container& container, std::size_t more = 1) {
  if (container.size() + more > container.capacity())
    require_memory_to_read((container.size() + more) * sizeof(*container.data()));
}

/// Whether it came from require_memory.
bool names_its_cause(const std::bad_alloc& error);

/// As in `1.5 GiB`.
std::string describe_bytes(double bytes);

}  // namespace vecfuse::os

#include "io/labels/numbering.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include "os/memory.hpp"

namespace vecfuse::io {
namespace {

constexpr std::uint32_t kEmpty = std::numeric_limits<std::uint32_t>::max();

}  // namespace

std::uint32_t Numbering::number(std::string_view text) {
  if (2 * distinct_.size() >= slots_.size()) grow();
  std::uint32_t& slot = slot_for(text);
  if (slot == kEmpty) {
    slot = static_cast<std::uint32_t>(distinct_.size());
    distinct_.push_back(text);
  }
  return slot;
}

std::uint32_t& Numbering::slot_for(std::string_view text) {
  for (std::size_t at = std::hash<std::string_view>()(text);; ++at) {
    std::uint32_t& slot = slots_[at & (slots_.size() - 1)];
    if (slot == kEmpty || distinct_[slot] == text) return slot;
  }
}

void Numbering::grow() {
  const std::size_t count = std::max<std::size_t>(2 * slots_.size(), 256);
  os::require_memory_to_read(count * sizeof(std::uint32_t) + distinct_.size() * sizeof(std::string_view));
  distinct_.reserve(count / 2);
  slots_.assign(count, kEmpty);
  for (std::uint32_t k = 0; k < distinct_.size(); ++k) slot_for(distinct_[k]) = k;
}

}  // namespace vecfuse::io

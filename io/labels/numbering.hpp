#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace vecfuse::io {

/// Numbers strings from 0, in the order in which they first come. For millions of them, a flat hash table takes a
/// fraction of the time and memory of std::unordered_map.
class Numbering {
 public:
  /// The text outlives this.
  std::uint32_t number(std::string_view text);
  const std::vector<std::string_view>& distinct() const { return distinct_; }

 private:
  std::uint32_t& slot_for(std::string_view text);
  void grow();

  std::vector<std::string_view> distinct_;
  std::vector<std::uint32_t> slots_;  ///< Positions in `distinct_`. A power of two of them, at least half empty.
};

}  // namespace vecfuse::io

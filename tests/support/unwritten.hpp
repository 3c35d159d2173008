#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

// What an array holds before the library writes to it. As a NaN it equals no number, and its payload tells it from
// every NaN that a computation gives, even after something has been added to it.
namespace vecfuse::test {

inline constexpr std::uint64_t kUnwrittenBits = 0x7ffc'dead'beef'cafe;
inline constexpr double kUnwritten = std::bit_cast<double>(kUnwrittenBits);

inline bool is_unwritten(double entry) { return std::bit_cast<std::uint64_t>(entry) << 1 == kUnwrittenBits << 1; }

inline std::vector<double> unwritten(std::size_t length) {
  std::vector<double> entries(length, kUnwritten);
  return entries;
}

template <std::size_t Length>
std::array<double, Length> unwritten() {
  std::array<double, Length> entries;
  entries.fill(kUnwritten);
  return entries;
}

/// Throws for an entry that was not written, which a later test for NaN would accept.
inline std::vector<double> written(std::vector<double> entries) {
  const auto found = std::ranges::find_if(entries, is_unwritten);
  if (found == entries.end()) return entries;
  throw std::logic_error("entry " + std::to_string(found - entries.begin()) + " of a result was not written");
}

}  // namespace vecfuse::test

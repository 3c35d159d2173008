#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

namespace vecfuse::api {

/// On the bits and without a branch, so that the loop is vectorised.
inline bool each_is_finite(std::span<const double> numbers) {
  constexpr std::uint64_t kExponent = 0x7ff0'0000'0000'0000;
  constexpr std::uint64_t kExponentUnit = 0x0010'0000'0000'0000;
  std::uint64_t carries = 0;  // Only an exponent of all ones carries into the top bit.
  for (const double number : numbers) carries |= (std::bit_cast<std::uint64_t>(number) & kExponent) + kExponentUnit;
  return carries >> 63 == 0;
}

/// A sum is finite only if all its terms are, and several sums side by side are quicker than a test of each term.
[[gnu::noinline]] inline bool has_finite_sum(std::span<const double> numbers) {
  std::array<double, 16> sums{};
  for (; numbers.size() >= sums.size(); numbers = numbers.subspan(sums.size())) {
    for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += numbers[k];
  }
  return each_is_finite(sums) && each_is_finite(numbers);
}

inline bool all_finite(std::span<const double> numbers) {
  constexpr std::size_t kMany = 64;
  return (numbers.size() >= kMany && has_finite_sum(numbers)) || each_is_finite(numbers);
}

}  // namespace vecfuse::api

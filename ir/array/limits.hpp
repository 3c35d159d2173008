#pragma once

#include <cstddef>
#include <string_view>

#include "ir/vector/program.hpp"

// How large a program may be. docs/limits.md states these.
namespace vecfuse::array {

inline constexpr std::size_t kMostNodes = 1'200'000;
inline constexpr std::size_t kMostInputsAndOutputs = 100'000;

/// Watches a program under construction, so that it is refused while it is still cheap to hold.
class SizeLimiter {
 public:
  /// A position is spelt out wherever it is used, even if its size is known already.
  void add_position(std::string_view description);
  /// Throws Error past a limit.
  void check(const ir::Signature& signature, std::size_t nodes, std::size_t outputs);

 private:
  std::size_t sizes_seen_ = 0;
  std::size_t requirements_seen_ = 0;
  /// A size lists its names, so a few nodes of long sizes can outweigh millions of others.
  std::size_t size_bytes_ = 0;
};

}  // namespace vecfuse::array

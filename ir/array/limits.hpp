#pragma once

#include <cstddef>
#include <string_view>

#include "ir/vector/program.hpp"

// How large a program may be. docs/limits.md states these.
namespace vecfuse::ir {

inline constexpr std::size_t kMostNodes = 1'200'000;
inline constexpr std::size_t kMostSizeNames = 1'000;

/// Watches a program under construction, so that it is refused while it is still cheap to hold.
class SizeLimiter {
 public:
  /// A call that folds away makes no node, but the transcript keeps it.
  void add_call(std::string_view form);
  /// Throws Error past a limit.
  void check(const Program& program);

 private:
  std::size_t calls_ = 0;
  std::size_t sizes_seen_ = 0;
  std::size_t requirements_seen_ = 0;
  /// A size lists its names, so a few nodes of long sizes can outweigh millions of others.
  std::size_t size_bytes_ = 0;
};

}  // namespace vecfuse::ir

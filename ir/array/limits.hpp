#pragma once

#include <cstddef>

#include "ir/vector/program.hpp"

// How large a program may be. docs/limits.md states these.
namespace vecfuse::array {

inline constexpr std::size_t kMostNodes = 1'200'000;
inline constexpr std::size_t kMostInputsAndOutputs = 100'000;
inline constexpr std::size_t kMostAxes = 8;

/// Watches a program under construction, so that it is refused while it is still cheap to hold.
class SizeLimiter {
 public:
  /// For the messages and labels that it keeps.
  void add_text(std::size_t bytes) { size_bytes_ += bytes; }
  /// A function's text is read for each call, whether or not it makes nodes. Throws Error past a limit.
  void add_call_text(std::size_t bytes);
  /// Throws Error past a limit.
  void check(const ir::SizeTable& sizes, std::size_t size_names, std::size_t nodes, std::size_t inputs_and_outputs);

 private:
  std::size_t sizes_seen_ = 0;
  std::size_t call_bytes_ = 0;
  /// A size lists its names, so a few nodes of long sizes can outweigh millions of others.
  std::size_t size_bytes_ = 0;
};

}  // namespace vecfuse::array

#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace vecfuse::jit {

/// Executable memory. A process may have only some 65,000 mappings, so functions take whole pages of a larger one.
/// No page is ever writable and executable at once. For one thread at a time.
class CodePool {
 public:
  /// Has `fill` write to new pages, and then makes them executable. Throws Error if the system refuses.
  /// The last copy of the result gives them back, from any thread and without a lock.
  std::shared_ptr<std::byte> add(std::size_t bytes, const std::function<void(std::byte*)>& fill);

 private:
  std::shared_ptr<std::byte> mapping_;  ///< The newest. Each lives as long as a function in it.
  std::size_t used_ = 0;
  std::size_t length_ = 0;
};

}  // namespace vecfuse::jit

#pragma once

#include <cstddef>
#include <memory>

#include "ir/plan/backend.hpp"

// LLVM gives each spilled value a place of its own in the frame, which can come to megabytes. A host's threads may have
// far less, so such code runs on a stack that belongs to the workspace.
namespace vecfuse::jit {

/// What some compiled code needs in place of the thread's own stack.
struct StackNeed {
  /// Nothing, if the frames are small.
  explicit StackNeed(std::size_t frame_bytes);

  std::size_t bytes = 0;
  std::shared_ptr<void> trampoline;
};

/// For one thread at a time.
class CallStack {
 public:
  /// The need outlives it.
  explicit CallStack(const StackNeed& need) : need_(need), memory_(need.bytes, 1) {}

  /// Nothing may be thrown from `work`.
  template <class Work>
  void run(Work work) {
    call([](void* erased) noexcept { (*static_cast<Work*>(erased))(); }, &work);
  }

  std::size_t bytes() const { return memory_.bytes(); }

 private:
  void call(void (*function)(void*), void* argument);

  const StackNeed& need_;
  ir::Block memory_;
};

}  // namespace vecfuse::jit

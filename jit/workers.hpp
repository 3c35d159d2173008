#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace vecfuse::jit {

/// Throws Error if there is more than one, and this build has no threads.
void require_threads(int threads);

/// The calling thread and up to `threads - 1` of oneTBB's.
class Workers {
 public:
  explicit Workers(int threads);
  ~Workers();

  /// May be less than was asked for: oneTBB allows a process no more than it has cores, unless told otherwise.
  int count() const;
  /// Runs `work(item, worker)` for each item. Two calls at the same time have different workers, below `count()`.
  void for_each(std::int64_t items, const std::function<void(std::int64_t, int)>& work);

 private:
  struct Arena;
  std::unique_ptr<Arena> arena_;
};

}  // namespace vecfuse::jit

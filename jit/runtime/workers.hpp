#pragma once

#include <atomic>
#include <cfenv>
#include <cstdint>
#include <functional>
#include <vector>

#include "ir/plan/backend.hpp"
#include "jit/runtime/thread_pool.hpp"

namespace vecfuse::jit {

/// Throws Error if there is more than one, and this build has no threads.
void require_threads(int threads);

/// The calling thread and up to `threads - 1` of the pool's.
class Workers : private ThreadPool::Job {
 public:
  using Work = std::function<void(std::int64_t item, int worker)>;

  explicit Workers(int threads);

  /// Less than was asked for if the process has fewer cores, or cannot start a thread.
  int count() const { return static_cast<int>(shares_.size()); }
  /// Runs `work` for each item. Two calls at the same time have different workers, below `count()`.
  void for_each(std::int64_t items, const Work& work);

 private:
  /// A worker starts on its own share, which its cache may still hold from the last call, and then takes from others'.
  struct alignas(2 * ir::Block::kAlignment) Share {
    std::atomic<std::int64_t> next = 0;
    std::int64_t end = 0;
  };

  void work(int worker) noexcept override;
  void take_items(int worker);

  ThreadPool* pool_;
  std::vector<Share> shares_;
  const Work* work_ = nullptr;
  std::fenv_t environment_{};
};

}  // namespace vecfuse::jit

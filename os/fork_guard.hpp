#pragma once

#include <functional>
#include <mutex>

namespace vecfuse::os {

/// While one of these lives, `fork` on any other thread waits. So a child never inherits a lock, or half-made state,
/// from a thread that it does not have. Guards nest, and threads that hold them do not wait for each other.
/// Take the guard before any lock, and never hold it while waiting for another rank.
class ForkGuard {
 public:
  ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard();

  /// Does `work` under this guard from another thread, for which the guard's own thread waits. It may then fork too.
  void lend(const std::function<void()>& work) const noexcept;
};

/// A lock that is free in every child process.
class ForkSafeLock {
 public:
  explicit ForkSafeLock(std::mutex& mutex) : lock_(mutex) {}

 private:
  ForkGuard guard_;
  std::scoped_lock<std::mutex> lock_;
};

/// How many forks lie between the process that loaded the library and this one.
int fork_depth();

}  // namespace vecfuse::os

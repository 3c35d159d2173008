#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace vecfuse::jit {

/// The threads that help with calls, shared by the whole process. They start on demand and never end.
class ThreadPool {
 public:
  /// Work that its caller can finish alone, and that others may join while it lasts.
  class Job {
   public:
    virtual ~Job() = default;
    /// Returns when there is nothing left to begin. The caller is worker 0.
    virtual void work(int worker) noexcept = 0;

   private:
    friend class ThreadPool;
    Job* next_ = nullptr;
    int workers_ = 0;
    int joined_ = 0;
    std::atomic<int> helping_ = 0;
  };

  /// A child process has none of its parent's threads, so it gets a pool of its own. Null if there is no memory for it.
  static ThreadPool* of_this_process() noexcept;

  /// Starts threads until a job can have that many workers, or as many as the process has cores, or the system allows
  /// no more. Gives the number, which includes the caller.
  int grow_to(int workers) noexcept;

  /// On the calling thread, and on up to `workers - 1` that are idle.
  void run(Job& job, int workers) noexcept;

 private:
  ThreadPool();
  [[noreturn]] void serve();
  Job* open_job() const;

  int fork_depth_;
  std::mutex mutex_;
  std::condition_variable job_posted_;
  std::condition_variable helper_left_;
  Job* jobs_ = nullptr;
  int threads_ = 0;
  std::atomic<std::uint64_t> posts_ = 0;
};

}  // namespace vecfuse::jit

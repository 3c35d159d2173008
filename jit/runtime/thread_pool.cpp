#include "jit/runtime/thread_pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <new>
#include <thread>

#include "os/cores.hpp"
#include "os/fork_guard.hpp"

namespace vecfuse::jit {
namespace {

/// To wake a thread takes as long as a block of rows, and a sampler's next call comes soon. So it polls for a while.
template <class Condition>
void poll(Condition holds) {
  constexpr std::chrono::microseconds kPatience(200);
  const auto end = std::chrono::steady_clock::now() + kPatience;
  while (!holds() && std::chrono::steady_clock::now() < end) std::this_thread::yield();
}

/// The thread takes none of the host's signals, and its stack does not depend on the host's default.
bool start_thread(void* (*body)(void*), void* argument) {
  constexpr std::size_t kStackBytes = std::size_t{4} << 20;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  const bool has_started = pthread_create(&thread, &attributes, body, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_attr_destroy(&attributes);
  if (!has_started) return false;
  os::unpin(thread);
  pthread_detach(thread);
  return true;
}

}  // namespace

ThreadPool::ThreadPool() : fork_depth_(os::fork_depth()) {}

ThreadPool* ThreadPool::of_this_process() noexcept {
  static constinit std::atomic<ThreadPool*> newest = nullptr;
  ThreadPool* known = newest;
  if (known != nullptr && known->fork_depth_ == os::fork_depth()) return known;
  // The parent's pool may be locked, so it is left as it is.
  auto* made = new (std::nothrow) ThreadPool;
  if (made == nullptr || newest.compare_exchange_strong(known, made)) return made;
  delete made;
  return known;
}

int ThreadPool::grow_to(int workers) noexcept {
  workers = std::min(workers, os::count_allowed_cores());
  const auto body = [](void* pool) -> void* { static_cast<ThreadPool*>(pool)->serve(); };
  const std::scoped_lock lock(mutex_);
  while (threads_ + 1 < workers && start_thread(body, this)) ++threads_;
  return std::min(workers, threads_ + 1);
}

void ThreadPool::run(Job& job, int workers) noexcept {
  std::unique_lock lock(mutex_);
  job.workers_ = workers;
  job.joined_ = 1;
  job.next_ = jobs_;
  jobs_ = &job;
  lock.unlock();
  ++posts_;
  for (int helper = 1; helper < workers; ++helper) job_posted_.notify_one();

  job.work(0);

  lock.lock();
  Job** link = &jobs_;
  while (*link != &job) link = &(*link)->next_;
  *link = job.next_;
  lock.unlock();
  const auto is_done = [&job] { return job.helping_ == 0; };
  poll(is_done);
  if (is_done()) return;
  lock.lock();
  helper_left_.wait(lock, is_done);
}

ThreadPool::Job* ThreadPool::open_job() const {
  Job* job = jobs_;
  while (job != nullptr && job->joined_ == job->workers_) job = job->next_;
  return job;
}

void ThreadPool::serve() {
  std::unique_lock lock(mutex_);
  for (;;) {
    job_posted_.wait(lock, [this] { return open_job() != nullptr; });
    Job& job = *open_job();
    const int worker = job.joined_++;
    ++job.helping_;
    lock.unlock();
    job.work(worker);
    lock.lock();
    job.workers_ = job.joined_;  // It has nothing for further helpers.
    if (--job.helping_ == 0) helper_left_.notify_all();
    if (open_job() != nullptr) continue;
    const std::uint64_t seen = posts_;
    lock.unlock();
    poll([&] { return posts_ != seen; });
    lock.lock();
  }
}

}  // namespace vecfuse::jit

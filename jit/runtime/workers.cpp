#include "jit/runtime/workers.hpp"

#include "vecfuse/error.hpp"

namespace vecfuse::jit {

void require_threads([[maybe_unused]] int threads) {
#ifndef VECFUSE_THREADS
  if (threads > 1)
    throw Error(Error::Kind::Unavailable, "this build of vecfuse has no threads: VECFUSE_THREADS is off");
#endif
}

Workers::Workers(int threads)
    : pool_(ThreadPool::of_this_process()), shares_(pool_ != nullptr ? pool_->grow_to(threads) : 1) {}

void Workers::for_each(std::int64_t items, const Work& work) {
  for (int worker = 0; worker < count(); ++worker) {
    shares_[worker].next.store(items * worker / count(), std::memory_order_relaxed);
    shares_[worker].end = items * (worker + 1) / count();
  }
  work_ = &work;
  std::fegetenv(&environment_);
  ThreadPool* pool = ThreadPool::of_this_process();
  if (pool == nullptr) return take_items(0);
  if (pool != pool_) pool->grow_to(count());  // The first call after a fork.
  pool_ = pool;
  pool->run(*this, count());
}

void Workers::work(int worker) noexcept {
  // The helpers take on the caller's rounding mode and treatment of subnormals, or the bits would depend on them.
  if (worker > 0) std::fesetenv(&environment_);
  take_items(worker);
}

void Workers::take_items(int worker) {
  for (int k = 0; k < count(); ++k) {
    Share& share = shares_[(worker + k) % count()];
    for (std::int64_t item = share.next++; item < share.end; item = share.next++) (*work_)(item, worker);
  }
}

}  // namespace vecfuse::jit

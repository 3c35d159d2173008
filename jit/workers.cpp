#include "jit/workers.hpp"

#include <algorithm>

#include "vecfuse/error.hpp"

#ifdef VECFUSE_THREADS
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#endif

namespace vecfuse::jit {

#ifdef VECFUSE_THREADS

void require_threads(int /*threads*/) {}

struct Workers::Arena {
  tbb::task_arena tasks;
};

Workers::Workers(int threads) : arena_(std::make_unique<Arena>()) {
  // oneTBB would print a warning if asked for more.
  const std::size_t allowed = tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  arena_->tasks.initialize(static_cast<int>(std::min<std::size_t>(threads, allowed)));
}

int Workers::count() const { return arena_->tasks.max_concurrency(); }

void Workers::for_each(std::int64_t items, const std::function<void(std::int64_t, int)>& work) {
  // The workers take on the caller's rounding mode and treatment of subnormals, or the bits would depend on them.
  tbb::task_group_context context(tbb::task_group_context::isolated, tbb::task_group_context::fp_settings);
  const auto run = [&work](std::int64_t item) { work(item, tbb::this_task_arena::current_thread_index()); };
  arena_->tasks.execute([&] { tbb::parallel_for(std::int64_t{0}, items, run, tbb::simple_partitioner(), context); });
}

#else

void require_threads(int threads) {
  if (threads > 1) throw Error(Error::Kind::Unavailable, "this build of vecfuse has no threads: it needs oneTBB");
}

struct Workers::Arena {};

Workers::Workers(int /*threads*/) {}

int Workers::count() const { return 1; }

void Workers::for_each(std::int64_t items, const std::function<void(std::int64_t, int)>& work) {
  for (std::int64_t item = 0; item < items; ++item) work(item, 0);
}

#endif

Workers::~Workers() = default;

}  // namespace vecfuse::jit

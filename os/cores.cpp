#include "os/cores.hpp"

#include <sched.h>
#include <unistd.h>

#include <thread>

namespace vecfuse::os {

#ifdef __linux__

namespace {

cpu_set_t allowed_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(getpid(), sizeof cores, &cores) == 0) return cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) CPU_SET(core, &cores);  // The machine has more than a set can hold.
  return cores;
}

}  // namespace

int count_allowed_cores() noexcept {
  const cpu_set_t cores = allowed_cores();
  return CPU_COUNT(&cores);
}

void unpin(pthread_t thread) noexcept {
  const cpu_set_t cores = allowed_cores();
  pthread_setaffinity_np(thread, sizeof cores, &cores);
}

#else

// POSIX has no affinity.
int count_allowed_cores() noexcept { return static_cast<int>(std::thread::hardware_concurrency()); }
void unpin(pthread_t /*thread*/) noexcept {}

#endif

}  // namespace vecfuse::os

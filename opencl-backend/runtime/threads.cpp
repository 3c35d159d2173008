#include "opencl-backend/runtime/threads.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "os/fork_guard.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::opencl {
namespace {

[[noreturn]] void fail_to_start(std::string_view threads, int status) {
  throw Error(Error::Kind::Unavailable,
              fmt::format("OpenCL needs {}, which this process cannot start ({}); the strategy 'loops' needs none",
                          threads, std::generic_category().message(status)));
}

#ifdef __linux__
/// Raises the stack size that new threads get by default, while it lives. Elsewhere that size is fixed.
class UsualStacks {
 public:
  UsualStacks() {
    pthread_getattr_default_np(&defaults_);
    pthread_attr_getstacksize(&defaults_, &before_);
    set(std::max(before_, std::size_t{8} << 20));
  }
  UsualStacks(const UsualStacks&) = delete;
  UsualStacks& operator=(const UsualStacks&) = delete;
  ~UsualStacks() {
    set(before_);
    pthread_attr_destroy(&defaults_);
  }

 private:
  void set(std::size_t bytes) {
    pthread_attr_setstacksize(&defaults_, bytes);
    pthread_setattr_default_np(&defaults_);
  }

  pthread_attr_t defaults_{};
  std::size_t before_ = 0;
};
#endif

/// Has that many threads at once, and gives the status of pthread_create.
int try_threads(std::size_t count) {
  const auto body = [](void* gate) -> void* {
    const std::scoped_lock lock(*static_cast<std::mutex*>(gate));
    return nullptr;
  };
  std::vector<pthread_t> threads;
  threads.reserve(count);
  std::mutex gate;
  gate.lock();
  int status = 0;
  while (status == 0 && threads.size() < count) {
    pthread_t thread{};
    status = pthread_create(&thread, nullptr, body, &gate);
    if (status == 0) threads.push_back(thread);
  }
  gate.unlock();
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);
  return status;
}

}  // namespace

void on_large_stack(const std::function<void()>& work) {
  constexpr std::size_t kStackBytes = std::size_t{64} << 20;
  const os::ForkGuard guard;
  std::function<void()> job = [&] { guard.lend(work); };
  const auto body = [](void* erased) -> void* {
    (*static_cast<std::function<void()>*>(erased))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_t thread{};
  const int status = pthread_create(&thread, &attributes, body, &job);
  pthread_attr_destroy(&attributes);
  if (status != 0) fail_to_start("a thread to build kernels", status);
  pthread_join(thread, nullptr);
}

void start_drivers(const std::function<void()>& first_call) {
#ifdef __linux__
  const UsualStacks stacks;
#endif
  const unsigned needed = std::thread::hardware_concurrency() + 2;  // A build also takes a thread, and a linker.
  if (const int status = try_threads(needed); status != 0) fail_to_start(fmt::format("{} threads", needed), status);
  first_call();
}

}  // namespace vecfuse::opencl

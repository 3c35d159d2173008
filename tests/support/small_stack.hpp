#pragma once

#include <pthread.h>

#include <functional>
#include <future>
#include <system_error>

namespace vecfuse::test {

/// Does `work` on a thread with the least stack that the manual asks for, and passes on what it throws.
inline void on_small_stack(const std::function<void()>& work) {
  std::packaged_task<void()> task(work);
  std::future<void> outcome = task.get_future();
  const auto body = [](void* erased) -> void* {
    (*static_cast<std::packaged_task<void()>*>(erased))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::size_t{256} << 10);
  pthread_attr_setguardsize(&attributes, std::size_t{16} << 20);  // So that no frame can step over it.
  pthread_t thread{};
  const int status = pthread_create(&thread, &attributes, body, &task);
  pthread_attr_destroy(&attributes);
  if (status != 0) throw std::system_error(status, std::generic_category());
  pthread_join(thread, nullptr);
  outcome.get();
}

}  // namespace vecfuse::test

#pragma once

#include <pthread.h>

namespace vecfuse::os {

/// How many cores the process may use. The calling thread may be pinned to fewer.
int count_allowed_cores() noexcept;

/// Lets a thread run on all of those, and not only where the thread that started it is pinned.
void unpin(pthread_t thread) noexcept;

}  // namespace vecfuse::os

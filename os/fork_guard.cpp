#include "os/fork_guard.hpp"

#include <pthread.h>

namespace vecfuse::os {
namespace {

// These have no constructors or destructors to run, so they serve the host's globals too.
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
int guarded_threads = 0;
int waiting_forks = 0;
int depth = 0;

thread_local int own_guards = 0;

/// A fork goes before new guards, or threads that compile by turns would hold it off for ever.
void enter() {
  pthread_mutex_lock(&mutex);
  while (waiting_forks > 0) pthread_cond_wait(&changed, &mutex);
  ++guarded_threads;
  pthread_mutex_unlock(&mutex);
}

void leave() {
  pthread_mutex_lock(&mutex);
  if (--guarded_threads == 0) pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&mutex);
}

void before_fork() {
  if (own_guards > 0) leave();  // An OpenCL driver may fork to run its linker.
  pthread_mutex_lock(&mutex);
  ++waiting_forks;
  while (guarded_threads > 0) pthread_cond_wait(&changed, &mutex);
}

void in_parent() {
  --waiting_forks;
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&mutex);
  if (own_guards > 0) enter();
}

void in_child() {
  ++depth;
  waiting_forks = 0;
  pthread_cond_init(&changed, nullptr);  // It still lists the parent's waiting threads.
  pthread_mutex_unlock(&mutex);
  if (own_guards > 0) enter();
}

/// At load, since a fork could fall in the middle of doing it on first use.
[[gnu::constructor]] void watch_forks() { pthread_atfork(before_fork, in_parent, in_child); }

}  // namespace

ForkGuard::ForkGuard() {
  if (own_guards++ == 0) enter();
}

ForkGuard::~ForkGuard() {
  if (--own_guards == 0) leave();
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): there must be a guard to lend.
void ForkGuard::lend(const std::function<void()>& work) const noexcept {
  ++own_guards;
  work();
  --own_guards;
}

int fork_depth() { return depth; }

}  // namespace vecfuse::os

#pragma once

#include <chrono>
#include <thread>

#include "bindings/python/gil.hpp"

namespace vecfuse::python {

/// For work that may call a Python function while it holds an os::ForkGuard. Python forks with the GIL, so `fork` would
/// wait for the guard, and the guard for the GIL. A hook of Python's waits for these first, and lets the GIL go to do
/// so. The GIL guards the counts.
class ForkGate {
 public:
  explicit ForkGate(bool is_needed) : count_(is_needed ? 1 : 0) {
    while (is_needed && forks > 0 && own == 0) pause();
    inside += count_;
    own += count_;
  }
  ForkGate(const ForkGate&) = delete;
  ForkGate& operator=(const ForkGate&) = delete;
  ~ForkGate() {
    inside -= count_;
    own -= count_;
  }

  // The hooks. A host function may itself fork.

  static void before_fork() {
    ++forks;
    inside -= own;
    while (inside > 0) pause();
  }
  static void in_parent() {
    --forks;
    inside += own;
  }
  static void in_child() {
    forks = 0;
    inside = own;
  }

 private:
  static void pause() {
    without_gil([] { std::this_thread::sleep_for(std::chrono::milliseconds(1)); });
  }

  static inline int forks = 0;
  static inline int inside = 0;
  static inline thread_local int own = 0;
  int count_;
};

}  // namespace vecfuse::python

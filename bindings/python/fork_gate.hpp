#pragma once

namespace vecfuse::python {

/// For work that may call a Python function while it holds an os::ForkGuard. Python forks with the GIL, so `fork` would
/// wait for the guard, and the guard for the GIL. A hook of Python's waits for these first, and lets the GIL go to do
/// so. All of this needs the GIL.
class ForkGate {
 public:
  explicit ForkGate(bool is_needed) : is_held_(is_needed) {
    if (is_held_) enter();
  }
  ForkGate(const ForkGate&) = delete;
  ForkGate& operator=(const ForkGate&) = delete;
  ~ForkGate() {
    if (is_held_) leave();
  }

  // The hooks.
  static void before_fork();
  static void in_parent();
  static void in_child();

 private:
  static void enter();
  static void leave();

  bool is_held_;
};

}  // namespace vecfuse::python

#pragma once

#include <Python.h>

#include <chrono>
#include <thread>

namespace vecfuse::python {

/// Calls a function of Python's C API that may wait for the GIL. An exiting Python before 3.14 ends a daemon thread
/// there by unwinding its stack, which would abort the process. So the thread waits for the exit instead, as it does in
/// later versions.
template <class Call>
auto unless_exiting(const Call& call) noexcept {
  try {
    return call();
  } catch (...) {
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

/// Lets other Python threads run for as long as it lives.
class WithoutGil {
 public:
  WithoutGil() : thread_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

  ~WithoutGil() {
    unless_exiting([this] { PyEval_RestoreThread(thread_); });
  }

 private:
  PyThreadState* thread_;
};

/// Holds the GIL on any thread, which may have it already.
class WithGil {
 public:
  WithGil() : state_(unless_exiting(PyGILState_Ensure)) {}
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;

  ~WithGil() {
    unless_exiting([this] { PyGILState_Release(state_); });
  }

 private:
  PyGILState_STATE state_;
};

/// `work` must touch no Python object.
template <class Work>
auto without_gil(const Work& work) {
  const WithoutGil released;
  return work();
}

}  // namespace vecfuse::python

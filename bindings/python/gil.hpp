#pragma once

#include <Python.h>

#include <chrono>
#include <thread>

namespace vecfuse::python {

/// An exiting Python before 3.14 ends a daemon thread that wants the GIL by unwinding its stack, which would abort the
/// process. So the thread waits for the exit instead, as it does in later versions.
[[noreturn]] inline void wait_for_exit() {
  while (true) std::this_thread::sleep_for(std::chrono::hours(1));
}

/// For a function of Python's C API that may wait for the GIL, as all Python code may.
template <class Call>
auto unless_exiting(const Call& call) noexcept {
  try {
    return call();
  } catch (...) {
    wait_for_exit();
  }
}

/// Gives a new reference, or null if the function has raised.
inline PyObject* call_python(PyObject* function, PyObject* arguments) {
  return unless_exiting([&] { return PyObject_CallObject(function, arguments); });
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

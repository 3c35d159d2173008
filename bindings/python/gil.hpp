#pragma once

#include <Python.h>

#include <chrono>
#include <thread>

namespace vecfuse::python {

/// Lets other Python threads run for as long as it lives.
class WithoutGil {
 public:
  WithoutGil() : thread_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

  ~WithoutGil() {
    // An exiting Python before 3.14 ends a daemon thread here by unwinding its stack, which would abort the process.
    // So the thread waits for the exit instead, as it does in later versions.
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      while (true) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  }

 private:
  PyThreadState* thread_;
};

/// `work` must touch no Python object.
template <class Work>
auto without_gil(const Work& work) {
  const WithoutGil released;
  return work();
}

}  // namespace vecfuse::python

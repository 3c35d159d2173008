#pragma once

#include <CL/cl.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace vecfuse::test {

/// Stands between the back end and the driver while it lives. The test program defines OpenCL's functions itself and
/// passes them on, so the library needs no hooks. For one thread.
class Shim {
 public:
  Shim();
  Shim(const Shim&) = delete;
  Shim& operator=(const Shim&) = delete;
  ~Shim();

  template <class T>
  static std::string bytes_of(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
  }
  /// Changes what a clGet...Info function answers.
  template <class T>
  void report(cl_uint key, const T& value) {
    answers[key] = bytes_of(value);
  }
  /// Makes the device a GPU, for the code that GPUs get.
  void disguise_as_gpu() { report(CL_DEVICE_TYPE, cl_device_type{CL_DEVICE_TYPE_GPU}); }

  std::map<cl_uint, std::string> answers;
  /// If set, a platform lists a GPU and then its first device. The GPU has these answers, and else that device's.
  std::optional<std::map<cl_uint, std::string>> extra_gpu;
  /// Asked before each call. Anything but CL_SUCCESS is returned in place of the call.
  std::function<cl_int(const std::string& function)> fault;
  std::function<void(std::string& source)> edit_source;

  std::map<std::string, int> calls;
  std::vector<std::size_t> work_groups;  ///< The size at each launch.
  std::size_t bytes_uploaded = 0;        ///< As the contents of new buffers.
  std::size_t bytes_moved = 0;           ///< By reads and writes.
  int blocking_transfers = 0;
  std::string build_options;
};

}  // namespace vecfuse::test

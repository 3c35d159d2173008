#include "opencl-backend/runtime/driver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "os/fork_guard.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::opencl {

std::string status_name(cl_int status) {
#define VECFUSE_STATUS(name) \
  case name: return #name;
  switch (status) {
    VECFUSE_STATUS(CL_DEVICE_NOT_FOUND)
    VECFUSE_STATUS(CL_DEVICE_NOT_AVAILABLE)
    VECFUSE_STATUS(CL_COMPILER_NOT_AVAILABLE)
    VECFUSE_STATUS(CL_MEM_OBJECT_ALLOCATION_FAILURE)
    VECFUSE_STATUS(CL_OUT_OF_RESOURCES)
    VECFUSE_STATUS(CL_OUT_OF_HOST_MEMORY)
    VECFUSE_STATUS(CL_PROFILING_INFO_NOT_AVAILABLE)
    VECFUSE_STATUS(CL_BUILD_PROGRAM_FAILURE)
    VECFUSE_STATUS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    VECFUSE_STATUS(CL_KERNEL_ARG_INFO_NOT_AVAILABLE)
    VECFUSE_STATUS(CL_INVALID_VALUE)
    VECFUSE_STATUS(CL_INVALID_DEVICE_TYPE)
    VECFUSE_STATUS(CL_INVALID_PLATFORM)
    VECFUSE_STATUS(CL_INVALID_DEVICE)
    VECFUSE_STATUS(CL_INVALID_CONTEXT)
    VECFUSE_STATUS(CL_INVALID_QUEUE_PROPERTIES)
    VECFUSE_STATUS(CL_INVALID_COMMAND_QUEUE)
    VECFUSE_STATUS(CL_INVALID_HOST_PTR)
    VECFUSE_STATUS(CL_INVALID_MEM_OBJECT)
    VECFUSE_STATUS(CL_INVALID_BUILD_OPTIONS)
    VECFUSE_STATUS(CL_INVALID_PROGRAM)
    VECFUSE_STATUS(CL_INVALID_PROGRAM_EXECUTABLE)
    VECFUSE_STATUS(CL_INVALID_KERNEL_NAME)
    VECFUSE_STATUS(CL_INVALID_KERNEL_DEFINITION)
    VECFUSE_STATUS(CL_INVALID_KERNEL)
    VECFUSE_STATUS(CL_INVALID_ARG_INDEX)
    VECFUSE_STATUS(CL_INVALID_ARG_VALUE)
    VECFUSE_STATUS(CL_INVALID_ARG_SIZE)
    VECFUSE_STATUS(CL_INVALID_KERNEL_ARGS)
    VECFUSE_STATUS(CL_INVALID_WORK_DIMENSION)
    VECFUSE_STATUS(CL_INVALID_WORK_GROUP_SIZE)
    VECFUSE_STATUS(CL_INVALID_WORK_ITEM_SIZE)
    VECFUSE_STATUS(CL_INVALID_EVENT_WAIT_LIST)
    VECFUSE_STATUS(CL_INVALID_EVENT)
    VECFUSE_STATUS(CL_INVALID_OPERATION)
    VECFUSE_STATUS(CL_INVALID_BUFFER_SIZE)
    VECFUSE_STATUS(CL_INVALID_GLOBAL_WORK_SIZE)
    VECFUSE_STATUS(CL_INVALID_PROPERTY)
    default: return fmt::format("status {}", status);
  }
#undef VECFUSE_STATUS
}

void fail(std::string_view what, cl_int status) {
  const bool may_be_reset = status == CL_OUT_OF_RESOURCES;
  throw Error(Error::Kind::Device, fmt::format("OpenCL: {} failed with {}{}", what, status_name(status),
                                               may_be_reset ? " (the device is out of memory, or was reset)" : ""));
}

bool is_inherited() {
  constexpr int kUnused = -1;
  static constinit std::atomic<int> depth_at_first_use = kUnused;
  int known = kUnused;
  return !depth_at_first_use.compare_exchange_strong(known, os::fork_depth()) && known != os::fork_depth();
}

void require_own_driver() {
  if (!is_inherited()) return;
  throw Error(Error::Kind::Unavailable,
              "OpenCL cannot run in this process, which was forked after its parent had used OpenCL: fork before that, "
              "start the process anew, or use a strategy for the CPU");
}

std::string trimmed(const std::vector<char>& text) {
  constexpr std::string_view kSpace = " \t\r\n";
  std::string result(text.begin(), std::ranges::find(text, '\0'));
  result.erase(result.find_last_not_of(kSpace) + 1);
  result.erase(0, result.find_first_not_of(kSpace));
  return result;
}

}  // namespace vecfuse::opencl

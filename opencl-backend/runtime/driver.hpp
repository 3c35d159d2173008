#pragma once

#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// The OpenCL C interface, with owning handles and with exceptions for statuses.
namespace vecfuse::opencl {

std::string status_name(cl_int status);

/// Throws Error::Kind::Device.
[[noreturn]] void fail(std::string_view what, cl_int status);

inline void check(cl_int status, std::string_view what) {
  if (status != CL_SUCCESS) fail(what, status);
}

/// Whether OpenCL was first used before a fork that made this process. The drivers' threads are then gone, and a call
/// could wait for them for ever. Asking counts as a use.
bool is_inherited();
/// Throws Error::Kind::Unavailable if it is.
void require_own_driver();

template <auto release>
struct Releaser {
  void operator()(auto* object) const {
    if (!is_inherited()) release(object);
  }
};
template <class T, auto release>
using Handle = std::unique_ptr<std::remove_pointer_t<T>, Releaser<release>>;

using ContextHandle = Handle<cl_context, clReleaseContext>;
using EventHandle = Handle<cl_event, clReleaseEvent>;
using KernelHandle = Handle<cl_kernel, clReleaseKernel>;
using MemoryHandle = Handle<cl_mem, clReleaseMemObject>;
using ProgramHandle = Handle<cl_program, clReleaseProgram>;
using QueueHandle = Handle<cl_command_queue, clReleaseCommandQueue>;

/// Calls one of the clCreate functions.
template <class Owner>
Owner create(std::string_view what, auto function, auto... arguments) {
  require_own_driver();
  cl_int status = CL_SUCCESS;
  Owner made(function(arguments..., &status));
  check(status, what);
  return made;
}

/// Calls one of the clGet...Info functions, for a single value.
template <class T>
T query(std::string_view what, auto function, auto... keys) {
  require_own_driver();
  T value{};
  check(function(keys..., sizeof value, &value, nullptr), what);
  return value;
}

template <class T>
std::vector<T> query_list(std::string_view what, auto function, auto... keys) {
  require_own_driver();
  std::size_t bytes = 0;
  check(function(keys..., 0, nullptr, &bytes), what);
  std::vector<T> values(bytes / sizeof(T));
  if (bytes != 0) check(function(keys..., bytes, values.data(), nullptr), what);
  return values;
}

/// Without the terminator, and without the spaces that some drivers pad names with.
std::string trimmed(const std::vector<char>& text);

std::string query_text(std::string_view what, auto function, auto... keys) {
  return trimmed(query_list<char>(what, function, keys...));
}

}  // namespace vecfuse::opencl

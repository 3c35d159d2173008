// The OpenCL functions that the library calls. The first call opens the loader, so the module imports without one.

#include <CL/cl.h>
#include <dlfcn.h>

#include <string>

#include "vecfuse/error.hpp"

namespace {

void* require(void* found) {
  if (found != nullptr) return found;
  throw vecfuse::Error(vecfuse::Error::Kind::Unavailable,
                       "the OpenCL loader cannot be used (" + std::string(dlerror()) +
                           "): install ocl-icd-libopencl1, and your GPU's OpenCL driver or pocl-opencl-icd");
}

void* find(const char* name) {
  static void* const loader = require(dlopen("libOpenCL.so.1", RTLD_NOW));
  return require(dlsym(loader, name));
}

template <auto function>
auto forward(const char* name, auto... arguments) {
  static const auto loaded = reinterpret_cast<decltype(function)>(find(name));
  return loaded(arguments...);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): OpenCL's names.
extern "C" {

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id* ids, cl_uint* count) {
  return forward<clGetPlatformIDs>(__func__, room, ids, count);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id* ids, cl_uint* count) {
  return forward<clGetDeviceIDs>(__func__, platform, type, room, ids, count);
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info key, size_t room, void* value, size_t* bytes) {
  return forward<clGetPlatformInfo>(__func__, platform, key, room, value, bytes);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info key, size_t room, void* value, size_t* bytes) {
  return forward<clGetDeviceInfo>(__func__, device, key, room, value, bytes);
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info key, size_t room,
                             void* value, size_t* bytes) {
  return forward<clGetProgramBuildInfo>(__func__, program, device, key, room, value, bytes);
}

cl_int clGetKernelInfo(cl_kernel kernel, cl_kernel_info key, size_t room, void* value, size_t* bytes) {
  return forward<clGetKernelInfo>(__func__, kernel, key, room, value, bytes);
}

cl_int clGetKernelArgInfo(cl_kernel kernel, cl_uint position, cl_kernel_arg_info key, size_t room, void* value,
                          size_t* bytes) {
  return forward<clGetKernelArgInfo>(__func__, kernel, position, key, room, value, bytes);
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info key, size_t room,
                                void* value, size_t* bytes) {
  return forward<clGetKernelWorkGroupInfo>(__func__, kernel, device, key, room, value, bytes);
}

cl_int clGetEventInfo(cl_event event, cl_event_info key, size_t room, void* value, size_t* bytes) {
  return forward<clGetEventInfo>(__func__, event, key, room, value, bytes);
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info key, size_t room, void* value, size_t* bytes) {
  return forward<clGetEventProfilingInfo>(__func__, event, key, room, value, bytes);
}

cl_context clCreateContext(const cl_context_properties* properties, cl_uint count, const cl_device_id* devices,
                           void (*notify)(const char*, const void*, size_t, void*), void* user, cl_int* status) {
  return forward<clCreateContext>(__func__, properties, count, devices, notify, user, status);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                                      cl_int* status) {
  return forward<clCreateCommandQueue>(__func__, context, device, properties, status);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void* contents, cl_int* status) {
  return forward<clCreateBuffer>(__func__, context, flags, bytes, contents, status);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** texts, const size_t* lengths,
                                     cl_int* status) {
  return forward<clCreateProgramWithSource>(__func__, context, count, texts, lengths, status);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                      void (*notify)(cl_program, void*), void* user) {
  return forward<clBuildProgram>(__func__, program, count, devices, options, notify, user);
}

cl_kernel clCreateKernel(cl_program program, const char* name, cl_int* status) {
  return forward<clCreateKernel>(__func__, program, name, status);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint position, size_t bytes, const void* value) {
  return forward<clSetKernelArg>(__func__, kernel, position, bytes, value);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocking, size_t offset, size_t bytes,
                            const void* from, cl_uint waits, const cl_event* after, cl_event* event) {
  return forward<clEnqueueWriteBuffer>(__func__, queue, memory, blocking, offset, bytes, from, waits, after, event);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocking, size_t offset, size_t bytes,
                           void* to, cl_uint waits, const cl_event* after, cl_event* event) {
  return forward<clEnqueueReadBuffer>(__func__, queue, memory, blocking, offset, bytes, to, waits, after, event);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
                              const size_t* items, const size_t* group, cl_uint waits, const cl_event* after,
                              cl_event* event) {
  return forward<clEnqueueNDRangeKernel>(__func__, queue, kernel, dimensions, offset, items, group, waits, after,
                                         event);
}

cl_int clWaitForEvents(cl_uint count, const cl_event* events) {
  return forward<clWaitForEvents>(__func__, count, events);
}

cl_int clFinish(cl_command_queue queue) { return forward<clFinish>(__func__, queue); }

cl_int clReleaseCommandQueue(cl_command_queue queue) { return forward<clReleaseCommandQueue>(__func__, queue); }

cl_int clReleaseContext(cl_context context) { return forward<clReleaseContext>(__func__, context); }

cl_int clReleaseEvent(cl_event event) { return forward<clReleaseEvent>(__func__, event); }

cl_int clReleaseKernel(cl_kernel kernel) { return forward<clReleaseKernel>(__func__, kernel); }

cl_int clReleaseMemObject(cl_mem memory) { return forward<clReleaseMemObject>(__func__, memory); }

cl_int clReleaseProgram(cl_program program) { return forward<clReleaseProgram>(__func__, program); }

}  // extern "C"
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

#include "tests/opencl-backend/shim.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>

namespace vecfuse::test {
namespace {

Shim* active = nullptr;
cl_device_id beside_extra_gpu = nullptr;

cl_device_id extra_gpu_id() { return reinterpret_cast<cl_device_id>(&beside_extra_gpu); }

cl_int planted(const char* function) {
  if (active == nullptr) return CL_SUCCESS;
  ++active->calls[function];
  return active->fault ? active->fault(function) : CL_SUCCESS;
}

template <class Function>
Function* driver(const char* function) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, function));
}

template <class... Arguments>
cl_int pass(const char* function, Arguments... arguments) {
  const cl_int status = planted(function);
  return status != CL_SUCCESS ? status : driver<cl_int(Arguments...)>(function)(arguments...);
}

template <class Object, class... Arguments>
Object pass_create(const char* function, cl_int* status, Arguments... arguments) {
  *status = planted(function);
  return *status != CL_SUCCESS ? nullptr : driver<Object(Arguments..., cl_int*)>(function)(arguments..., status);
}

void give(const std::string& answer, std::size_t room, void* value, std::size_t* bytes) {
  if (bytes != nullptr) *bytes = answer.size();
  if (value != nullptr) answer.copy(static_cast<char*>(value), room);
}

template <class... Objects>
cl_int pass_query(const char* function, cl_uint key, std::size_t room, void* value, std::size_t* bytes,
                  Objects... objects) {
  if (active == nullptr || !active->answers.contains(key)) return pass(function, objects..., key, room, value, bytes);
  give(active->answers[key], room, value, bytes);
  return planted(function);
}

void note_transfer(cl_bool blocking, std::size_t bytes) {
  if (active == nullptr) return;
  active->bytes_moved += bytes;
  active->blocking_transfers += static_cast<int>(blocking);
}

}  // namespace

Shim::Shim() { active = this; }
Shim::~Shim() { active = nullptr; }

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name): OpenCL's names.
extern "C" {

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id* ids, cl_uint* count) { return pass(__func__, room, ids, count); }

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id* ids, cl_uint* count) {
  if (active == nullptr || !active->extra_gpu) return pass(__func__, platform, type, room, ids, count);
  const cl_int status = pass(__func__, platform, type, cl_uint{1}, &beside_extra_gpu, count);
  if (count != nullptr) *count = 2;
  if (ids != nullptr) std::ranges::copy(std::array{extra_gpu_id(), beside_extra_gpu}, ids);
  return status;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info key, size_t room, void* value, size_t* bytes) {
  if (device != extra_gpu_id()) return pass_query(__func__, key, room, value, bytes, device);
  std::map<cl_uint, std::string> answers = active->extra_gpu.value_or(std::map<cl_uint, std::string>());
  answers[CL_DEVICE_TYPE] = Shim::bytes_of(cl_device_type{CL_DEVICE_TYPE_GPU});
  if (!answers.contains(key)) return pass_query(__func__, key, room, value, bytes, beside_extra_gpu);
  give(answers[key], room, value, bytes);
  return CL_SUCCESS;
}

cl_int clGetKernelInfo(cl_kernel kernel, cl_kernel_info key, size_t room, void* value, size_t* bytes) {
  return pass_query(__func__, key, room, value, bytes, kernel);
}

cl_int clGetKernelArgInfo(cl_kernel kernel, cl_uint position, cl_kernel_arg_info key, size_t room, void* value,
                          size_t* bytes) {
  return pass_query(__func__, key, room, value, bytes, kernel, position);
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info key, size_t room,
                                void* value, size_t* bytes) {
  return pass_query(__func__, key, room, value, bytes, kernel, device);
}

cl_int clGetEventInfo(cl_event event, cl_event_info key, size_t room, void* value, size_t* bytes) {
  return pass_query(__func__, key, room, value, bytes, event);
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info key, size_t room, void* value, size_t* bytes) {
  return pass_query(__func__, key, room, value, bytes, event);
}

cl_context clCreateContext(const cl_context_properties* properties, cl_uint count, const cl_device_id* devices,
                           void (*notify)(const char*, const void*, size_t, void*), void* user, cl_int* status) {
  return pass_create<cl_context>(__func__, status, properties, count, devices, notify, user);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                                      cl_int* status) {
  return pass_create<cl_command_queue>(__func__, status, context, device, properties);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void* contents, cl_int* status) {
  if (active != nullptr && contents != nullptr) active->bytes_uploaded += bytes;
  return pass_create<cl_mem>(__func__, status, context, flags, bytes, contents);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** texts, const size_t* lengths,
                                     cl_int* status) {
  std::string source = texts[0];
  if (active != nullptr && active->edit_source) active->edit_source(source);
  const char* edited = source.c_str();
  return pass_create<cl_program>(__func__, status, context, count, &edited, lengths);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices, const char* options,
                      void (*notify)(cl_program, void*), void* user) {
  if (active != nullptr) active->build_options = options;
  return pass(__func__, program, count, devices, options, notify, user);
}

cl_kernel clCreateKernel(cl_program program, const char* name, cl_int* status) {
  return pass_create<cl_kernel>(__func__, status, program, name);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint position, size_t bytes, const void* value) {
  return pass(__func__, kernel, position, bytes, value);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocking, size_t offset, size_t bytes,
                            const void* from, cl_uint waits, const cl_event* after, cl_event* event) {
  note_transfer(blocking, bytes);
  return pass(__func__, queue, memory, blocking, offset, bytes, from, waits, after, event);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocking, size_t offset, size_t bytes,
                           void* to, cl_uint waits, const cl_event* after, cl_event* event) {
  note_transfer(blocking, bytes);
  return pass(__func__, queue, memory, blocking, offset, bytes, to, waits, after, event);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t* offset,
                              const size_t* items, const size_t* group, cl_uint waits, const cl_event* after,
                              cl_event* event) {
  if (active != nullptr) active->work_groups.push_back(*group);
  return pass(__func__, queue, kernel, dimensions, offset, items, group, waits, after, event);
}

cl_int clFinish(cl_command_queue queue) { return pass(__func__, queue); }

}  // extern "C"
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

}  // namespace vecfuse::test

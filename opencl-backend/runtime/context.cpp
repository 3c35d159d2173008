#include "opencl-backend/runtime/context.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "opencl-backend/runtime/threads.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::opencl {
namespace {

/// No option that trades accuracy for speed. Warnings are off because some drivers print them on standard error.
constexpr const char* kBuildOptions = "-cl-std=CL1.2 -cl-kernel-arg-info -w";

constexpr cl_uint kMostLanes = 8;

Style style_for(const FoundDevice& device, Precision precision) {
  const bool is_double = precision == Precision::F64;
  const bool contiguous = device.kind == Device::Kind::Cpu;
  const auto width = device_info<cl_uint>(
      device.id, is_double ? CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE : CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT);
  const auto arithmetic =
      device_info<cl_device_fp_config>(device.id, is_double ? CL_DEVICE_DOUBLE_FP_CONFIG : CL_DEVICE_SINGLE_FP_CONFIG);
  return {.precision = precision,
          .contiguous = contiguous,
          .lanes = contiguous ? static_cast<int>(std::bit_floor(std::clamp(width, 1U, kMostLanes))) : 1,
          .has_fma = (arithmetic & CL_FP_FMA) != 0};
}

}  // namespace

std::string_view Style::name(Type type) const {
  if (type == Type::Real) return precision == Precision::F64 ? "double" : "float";
  return type == Type::Int ? "int" : "long";
}

std::size_t Style::bytes(Type type) const {
  if (type == Type::Real) return precision == Precision::F64 ? sizeof(cl_double) : sizeof(cl_float);
  return type == Type::Int ? sizeof(cl_int) : sizeof(cl_long);
}

Context::Context(FoundDevice device, Precision precision)
    : device_(std::move(device)), style_(style_for(device_, precision)) {
  const std::array<cl_context_properties, 3> properties{
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(device_.platform_id), 0};
  handle_ =
      create<ContextHandle>("clCreateContext", clCreateContext, properties.data(), 1, &device_.id, nullptr, nullptr);
}

void Context::require_room(Type type, std::int64_t count, std::string_view what) const {
  const std::uint64_t bytes = count * style_.bytes(type);
  if (bytes <= device_.max_buffer_bytes) return;
  throw Error(Error::Kind::Unavailable,
              fmt::format("{} needs a buffer of {} bytes, but the OpenCL device '{}' allows at most {} "
                          "(CL_DEVICE_MAX_MEM_ALLOC_SIZE)",
                          what, bytes, device_.name, device_.max_buffer_bytes));
}

Memory Context::allocate(Type type, std::int64_t count, std::string_view what, const void* contents) const {
  require_room(type, count, what);
  if (count == 0) contents = nullptr;
  const cl_mem_flags flags = contents != nullptr ? CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE;
  const std::size_t bytes = std::max<std::int64_t>(count, 1) * style_.bytes(type);
  return {create<MemoryHandle>(fmt::format("allocating {} bytes for {}", bytes, what), clCreateBuffer, handle(), flags,
                               bytes, const_cast<void*>(contents)),
          type};
}

ProgramHandle Context::build(const std::string& source) const {
  const char* text = source.c_str();
  auto program =
      create<ProgramHandle>("clCreateProgramWithSource", clCreateProgramWithSource, handle(), 1, &text, nullptr);
  cl_int status = CL_SUCCESS;
  on_large_stack([&] { status = clBuildProgram(program.get(), 1, &device_.id, kBuildOptions, nullptr, nullptr); });
  if (status == CL_SUCCESS) return program;
  const std::string log = query_text(fmt::format("clBuildProgram gave {}, and reading its log", status_name(status)),
                                     clGetProgramBuildInfo, program.get(), device_.id, CL_PROGRAM_BUILD_LOG);
  throw Error(Error::Kind::Device,
              fmt::format("OpenCL: building kernels for '{}' failed with {}. The driver's log:\n{}", device_.name,
                          status_name(status), log));
}

}  // namespace vecfuse::opencl

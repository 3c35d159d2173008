#include "opencl-backend/codegen/kernel.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "opencl-backend/codegen/incomplete.hpp"
#include "opencl-backend/codegen/syntax.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::opencl {
namespace {

using Passing = Parameter::Passing;

[[noreturn]] void reject(const Signature& signature, const std::string& fault) {
  throw Error(Error::Kind::Device, fmt::format("OpenCL: kernel '{}' {}", signature.name, fault));
}

[[noreturn]] void reject(const Signature& signature, std::size_t position, const std::string& fault) {
  reject(signature, fmt::format("argument {} '{}' {}", position, signature.parameters[position].name, fault));
}

/// As clGetKernelArgInfo spells it.
std::string type_name(const Style& style, const Parameter& parameter) {
  return fmt::format("{}{}", style.name(parameter.type), parameter.passing == Passing::Value ? "" : "*");
}

cl_kernel_arg_address_qualifier address_space(const Parameter& parameter) {
  if (parameter.passing == Passing::Value) return CL_KERNEL_ARG_ADDRESS_PRIVATE;
  return parameter.passing == Passing::Local ? CL_KERNEL_ARG_ADDRESS_LOCAL : CL_KERNEL_ARG_ADDRESS_GLOBAL;
}

std::string_view space_name(cl_kernel_arg_address_qualifier space) {
  switch (space) {
    case CL_KERNEL_ARG_ADDRESS_GLOBAL: return "__global";
    case CL_KERNEL_ARG_ADDRESS_LOCAL: return "__local";
    case CL_KERNEL_ARG_ADDRESS_CONSTANT: return "__constant";
    case CL_KERNEL_ARG_ADDRESS_PRIVATE: return "__private";
    default: return "an unknown address space";
  }
}

/// Global pointers are `restrict`: two may be the same buffer, but no element that is written is reached by both.
std::string declaration(const Style& style, const Parameter& parameter) {
  const std::string type = type_name(style, parameter);
  if (parameter.passing == Passing::Value) return fmt::format("{} {}", type, parameter.name);
  return fmt::format("{} {}{} {}{}", space_name(address_space(parameter)),
                     parameter.passing == Passing::Read ? "const " : "", type,
                     parameter.passing == Passing::Local ? "" : "restrict ", parameter.name);
}

KernelHandle create_kernel(const Kernel& kernel) {
  return create<KernelHandle>(fmt::format("creating kernel '{}'", kernel.signature.name), clCreateKernel,
                              kernel.program.get(), kernel.signature.name.c_str());
}

void compare_with_driver(const Style& style, const Signature& signature, cl_kernel handle) {
  const auto count = query<cl_uint>("clGetKernelInfo", clGetKernelInfo, handle, CL_KERNEL_NUM_ARGS);
  const std::size_t declared = signature.parameters.size();
  if (count < declared)
    reject(signature, count, fmt::format("is unknown to the driver, which reports {} arguments", count));
  if (count > declared) reject(signature, fmt::format("has {} arguments, but the driver reports {}", declared, count));

  for (cl_uint k = 0; k < count; ++k) {
    const Parameter& parameter = signature.parameters[k];
    cl_kernel_arg_address_qualifier space = 0;
    const cl_int status = clGetKernelArgInfo(handle, k, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space, nullptr);
    // A driver that takes the program from its cache of binaries may know no more than the count.
    if (status == CL_KERNEL_ARG_INFO_NOT_AVAILABLE) return;
    check(status, "clGetKernelArgInfo");
    if (space != address_space(parameter)) {
      reject(signature, k,
             fmt::format("is {}, but the driver reports {}", space_name(address_space(parameter)), space_name(space)));
    }
    std::string type = query_text("clGetKernelArgInfo", clGetKernelArgInfo, handle, k, CL_KERNEL_ARG_TYPE_NAME);
    std::erase(type, ' ');
    if (type != type_name(style, parameter)) {
      reject(signature, k, fmt::format("has type {}, but the driver reports {}", type_name(style, parameter), type));
    }
  }
}

std::int64_t largest_work_group(const Context& context, const Signature& signature, cl_kernel handle) {
  const FoundDevice& device = context.device();
  constexpr std::string_view kWhat = "clGetKernelWorkGroupInfo";
  auto size = std::min<std::uint64_t>(
      {context.style().work_group(), device.max_work_group,
       query<std::size_t>(kWhat, clGetKernelWorkGroupInfo, handle, device.id, CL_KERNEL_WORK_GROUP_SIZE)});
  std::uint64_t bytes_each = 0;
  for (const Parameter& parameter : signature.parameters) {
    if (parameter.passing == Passing::Local) bytes_each += context.style().bytes(parameter.type);
  }
  if (bytes_each != 0) {
    const auto taken = query<cl_ulong>(kWhat, clGetKernelWorkGroupInfo, handle, device.id, CL_KERNEL_LOCAL_MEM_SIZE);
    size = std::min(size, (device.local_bytes - std::min<std::uint64_t>(taken, device.local_bytes)) / bytes_each);
  }
  if (size == 0) reject(signature, fmt::format("does not fit the limits of '{}' even with one work-item", device.name));
  return static_cast<std::int64_t>(size);
}

bool fits(const Argument& argument, const Parameter& parameter) {
  if (const auto* memory = std::get_if<Memory>(&argument)) {
    return parameter.passing != Passing::Value && memory->type == parameter.type && memory->handle != nullptr;
  }
  return parameter.passing == Passing::Value && parameter.type == Type::Long;
}

cl_int set_argument(cl_kernel kernel, cl_uint position, const Argument& argument) {
  if (const auto* memory = std::get_if<Memory>(&argument)) {
    cl_mem handle = memory->handle.get();
    return clSetKernelArg(kernel, position, sizeof(cl_mem), static_cast<const void*>(&handle));
  }
  const cl_long number = std::get<std::int64_t>(argument);
  return clSetKernelArg(kernel, position, sizeof number, &number);
}

}  // namespace

std::string program_text(const Style& style, std::span<const KernelSource> sources) {
  std::string text;
  for (const KernelSource& source : sources) {
    std::vector<std::string> parameters;
    parameters.reserve(source.signature.parameters.size());
    for (const Parameter& parameter : source.signature.parameters) parameters.push_back(declaration(style, parameter));
    // PoCL 3.1 packs like scalar operations into vectors, and with AVX-512 gets some wrong. Such a kernel costs far
    // less to run than to launch.
    const std::string_view attribute = source.is_serial && style.contiguous ? "__attribute__((optnone)) " : "";
    text += fmt::format("\n{}__kernel void {}(\n    {}) {{\n{}}}\n", attribute, source.signature.name,
                        fmt::join(parameters, ",\n    "), source.body);
  }
  return prelude(style) + incomplete_functions(text, style.precision) + text;
}

std::vector<Kernel> build_kernels(const Context& context, std::span<const KernelSource> sources) {
  std::vector<Kernel> kernels;
  if (sources.empty()) return kernels;
  const decltype(Kernel::program) program = context.build(program_text(context.style(), sources));
  for (const KernelSource& source : sources) {
    Kernel& kernel = kernels.emplace_back(Kernel{program, source.signature});
    const KernelHandle handle = create_kernel(kernel);
    compare_with_driver(context.style(), kernel.signature, handle.get());
    if (!source.is_serial) kernel.work_group = largest_work_group(context, kernel.signature, handle.get());
  }
  return kernels;
}

Launch::Launch(const Context& context, const Kernel& kernel, std::int64_t groups, Arguments arguments)
    : handle_(create_kernel(kernel)),
      work_group_(kernel.work_group),
      work_items_(groups * kernel.work_group),
      arguments_(std::move(arguments)),
      description_(fmt::format("running kernel '{}'", kernel.signature.name)) {
  const Signature& signature = kernel.signature;
  for (const auto& [name, argument] : arguments_) {
    if (std::ranges::find(signature.parameters, name, &Parameter::name) != signature.parameters.end()) continue;
    reject(signature, fmt::format("has no argument '{}'", name));
  }
  for (cl_uint k = 0; k < signature.parameters.size(); ++k) {
    const Parameter& parameter = signature.parameters[k];
    const std::string what = fmt::format("setting argument {} '{}' of kernel '{}'", k, parameter.name, signature.name);
    if (parameter.passing == Passing::Local) {
      check(clSetKernelArg(handle_.get(), k, work_group_ * context.style().bytes(parameter.type), nullptr), what);
      continue;
    }
    const auto given = arguments_.find(parameter.name);
    if (given == arguments_.end()) reject(signature, k, "is not set");
    if (!fits(given->second, parameter)) {
      reject(signature, k, fmt::format("is set to something other than a {}", type_name(context.style(), parameter)));
    }
    check(set_argument(handle_.get(), k, given->second), what);
  }
}

cl_int Launch::enqueue(cl_command_queue queue, cl_event* event) const {
  return clEnqueueNDRangeKernel(queue, handle_.get(), 1, nullptr, &work_items_, &work_group_, 0, nullptr, event);
}

}  // namespace vecfuse::opencl

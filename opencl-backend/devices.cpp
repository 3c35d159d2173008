#include "opencl-backend/devices.hpp"

#include <CL/cl_ext.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <mutex>
#include <tuple>

#include "opencl-backend/backend.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::opencl {
namespace {

std::string device_text(cl_device_id device, cl_device_info key) {
  return query_text("clGetDeviceInfo", clGetDeviceInfo, device, key);
}

Device::Kind kind_of(cl_device_id device) {
  const auto type = device_info<cl_device_type>(device, CL_DEVICE_TYPE);
  if ((type & CL_DEVICE_TYPE_GPU) != 0) return Device::Kind::Gpu;
  return (type & CL_DEVICE_TYPE_CPU) != 0 ? Device::Kind::Cpu : Device::Kind::Accelerator;
}

Device describe(cl_device_id id) {
  const auto item_limits =
      query_list<std::size_t>("clGetDeviceInfo", clGetDeviceInfo, id, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  return {
      .name = device_text(id, CL_DEVICE_NAME),
      .driver = device_text(id, CL_DRIVER_VERSION),
      .kind = kind_of(id),
      .has_fp64 = device_text(id, CL_DEVICE_EXTENSIONS).find("cl_khr_fp64") != std::string::npos,
      .compute_units = device_info<cl_uint>(id, CL_DEVICE_MAX_COMPUTE_UNITS),
      .max_work_group = std::min(device_info<std::size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE), item_limits.at(0)),
      .local_bytes = device_info<cl_ulong>(id, CL_DEVICE_LOCAL_MEM_SIZE),
      .global_bytes = device_info<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_SIZE),
      .max_buffer_bytes = device_info<cl_ulong>(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
  };
}

/// Calls clGetPlatformIDs or clGetDeviceIDs, each of which has a status for "there are none".
template <class Id>
std::vector<Id> list_ids(std::string_view what, cl_int none, auto function, auto... keys) {
  cl_uint count = 0;
  const cl_int status = function(keys..., 0, nullptr, &count);
  if (status == none) return {};
  check(status, what);
  std::vector<Id> ids(count);
  if (count != 0) check(function(keys..., count, ids.data(), nullptr), what);
  return ids;
}

struct Survey {
  std::vector<Platform> platforms;
  std::vector<FoundDevice> devices;
};

Survey survey() {
  // Loaders and drivers set themselves up in these calls, and not all do that safely under threads.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  Survey found;
  for (cl_platform_id id : list_ids<cl_platform_id>("clGetPlatformIDs", CL_PLATFORM_NOT_FOUND_KHR, clGetPlatformIDs)) {
    Platform& platform = found.platforms.emplace_back();
    try {
      platform.name = query_text("clGetPlatformInfo", clGetPlatformInfo, id, CL_PLATFORM_NAME);
      platform.version = query_text("clGetPlatformInfo", clGetPlatformInfo, id, CL_PLATFORM_VERSION);
      for (cl_device_id device_id :
           list_ids<cl_device_id>("clGetDeviceIDs", CL_DEVICE_NOT_FOUND, clGetDeviceIDs, id, CL_DEVICE_TYPE_ALL)) {
        Device& device = platform.devices.emplace_back(describe(device_id));
        device.number = static_cast<int>(found.devices.size());
        device.platform = platform.name;
        found.devices.push_back({device, id, device_id});
      }
    } catch (const Error& error) {
      platform.fault = error.what();
    }
  }
  return found;
}

[[noreturn]] void fail_without_devices(const std::vector<Platform>& platforms) {
  std::string seen;
  for (const Platform& platform : platforms) {
    seen += fmt::format("{}'{}' {}", seen.empty() ? "" : ", ", platform.name,
                        platform.fault.empty() ? "has none" : "says " + platform.fault);
  }
  throw Error(Error::Kind::Unavailable,
              fmt::format("no OpenCL device was found ({}): install your GPU's OpenCL driver, or pocl-opencl-icd to "
                          "run on the CPU",
                          seen.empty() ? "there is no platform" : seen));
}

std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

/// Digits alone are a number, and never part of a name: `--device 1` must not find an H100.
bool matches(const Device& device, const std::string& wanted) {
  if (wanted.find_first_not_of("0123456789") == std::string::npos) {
    return wanted.empty() || wanted == std::to_string(device.number);
  }
  return lower_case(device.name + '\n' + device.platform).find(lower_case(wanted)) != std::string::npos;
}

}  // namespace

std::vector<Platform> list_platforms() { return survey().platforms; }

Device describe_device(const std::string& wanted, Precision precision) {
  const FoundDevice found = find_device(wanted, precision);
  return static_cast<const Device&>(found);
}

FoundDevice find_device(const std::string& wanted, Precision precision) {
  const Survey found = survey();
  if (found.devices.empty()) fail_without_devices(found.platforms);

  const auto lacks_precision = [&](const Device& device) { return precision == Precision::F64 && !device.has_fp64; };
  const FoundDevice& best = *std::ranges::min_element(found.devices, {}, [&](const Device& device) {
    return std::tuple(!matches(device, wanted), lacks_precision(device), device.kind);
  });
  if (!matches(best, wanted)) {
    std::string known;
    for (const Device& device : found.devices) {
      known += fmt::format("{}{} '{}'", known.empty() ? "" : ", ", device.number, device.name);
    }
    throw Error(Error::Kind::Unavailable,
                fmt::format("there is no OpenCL device '{}': the devices are {}", wanted, known));
  }
  if (lacks_precision(best)) {
    throw Error(Error::Kind::Unavailable,
                fmt::format("the OpenCL device '{}' has no fp64: to run on it in single precision, pass "
                            "--precision f32 (in the library, Precision::F32)",
                            best.name));
  }
  return best;
}

}  // namespace vecfuse::opencl

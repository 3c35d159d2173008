#include "opencl-backend/runtime/devices.hpp"

#include <CL/cl_ext.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <cstdio>
#include <mutex>
#include <tuple>

#include "opencl-backend/runtime/threads.hpp"
#include "os/fork_guard.hpp"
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

/// Empty if the device can build and run our kernels.
std::string find_fault(cl_device_id id) {
  if (device_info<cl_bool>(id, CL_DEVICE_AVAILABLE) == CL_FALSE) return "its driver says that it is not available";
  if (device_info<cl_bool>(id, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE) return "its driver has no compiler";
  const std::string language = device_text(id, CL_DEVICE_OPENCL_C_VERSION);
  std::pair<int, int> version;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): a version that cannot be read stays 0.
  std::sscanf(language.c_str(), "OpenCL C %d.%d", &version.first, &version.second);
  if (version < std::pair(1, 2)) return fmt::format("it has '{}', and vecfuse needs OpenCL C 1.2", language);
  if ((device_info<cl_bool>(id, CL_DEVICE_ENDIAN_LITTLE) != CL_FALSE) != (std::endian::native == std::endian::little)) {
    return "its byte order is not the CPU's";
  }
  if (device_text(id, CL_DEVICE_PROFILE) == "EMBEDDED_PROFILE" &&
      device_text(id, CL_DEVICE_EXTENSIONS).find("cles_khr_int64") == std::string::npos) {
    return "it has no 64-bit integers";
  }
  return {};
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
      .fault = find_fault(id),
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

struct Inventory {
  std::vector<Platform> platforms;
  std::vector<FoundDevice> devices;
};

Inventory ask_drivers() {
  Inventory found;
  for (cl_platform_id id : list_ids<cl_platform_id>("clGetPlatformIDs", CL_PLATFORM_NOT_FOUND_KHR, clGetPlatformIDs)) {
    Platform& platform = found.platforms.emplace_back();
    try {
      platform.name = query_text("clGetPlatformInfo", clGetPlatformInfo, id, CL_PLATFORM_NAME);
      platform.version = query_text("clGetPlatformInfo", clGetPlatformInfo, id, CL_PLATFORM_VERSION);
      for (cl_device_id device_id :
           list_ids<cl_device_id>("clGetDeviceIDs", CL_DEVICE_NOT_FOUND, clGetDeviceIDs, id, CL_DEVICE_TYPE_ALL)) {
        try {
          platform.devices.push_back(describe(device_id));
        } catch (const Error& error) {
          platform.fault = error.what();  // Its other devices may still work.
          continue;
        }
        Device& device = platform.devices.back();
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

Inventory inventory() {
  // Loaders and drivers set themselves up in these calls, and not all do that safely under threads.
  static std::mutex mutex;
  static bool have_started = false;
  const os::ForkSafeLock lock(mutex);
  require_own_driver();
  if (have_started) return ask_drivers();
  Inventory found;
  start_drivers([&] { found = ask_drivers(); });
  have_started = true;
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

std::vector<Platform> list_platforms() { return inventory().platforms; }

FoundDevice find_device(const std::string& wanted, Precision precision) {
  const Inventory found = inventory();
  if (found.devices.empty()) fail_without_devices(found.platforms);

  const auto lacks_precision = [&](const Device& device) { return precision == Precision::F64 && !device.has_fp64; };
  const FoundDevice& best = *std::ranges::min_element(found.devices, {}, [&](const Device& device) {
    return std::tuple(!matches(device, wanted), !device.fault.empty(), lacks_precision(device), device.kind);
  });
  if (!matches(best, wanted)) {
    std::string known;
    for (const Device& device : found.devices) {
      known += fmt::format("{}{} '{}'", known.empty() ? "" : ", ", device.number, device.name);
    }
    throw Error(Error::Kind::Unavailable,
                fmt::format("there is no OpenCL device '{}': the devices are {}", wanted, known));
  }
  if (!best.fault.empty()) {
    throw Error(Error::Kind::Unavailable,
                fmt::format("the OpenCL device '{}' is unusable: {}{}", best.name, best.fault,
                            wanted.empty() ? "; install pocl-opencl-icd to run on the CPU" : ""));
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

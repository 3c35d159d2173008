#pragma once

#include <string>
#include <vector>

#include "opencl-backend/runtime/driver.hpp"
#include "vecfuse/device.hpp"

namespace vecfuse::opencl {

/// A device with its handles.
struct FoundDevice : Device {
  cl_platform_id platform_id = nullptr;
  cl_device_id id = nullptr;
};

template <class T>
T device_info(cl_device_id device, cl_device_info key) {
  return query<T>("clGetDeviceInfo", clGetDeviceInfo, device, key);
}

std::vector<Platform> list_platforms();
/// `choose_device` of vecfuse/device.hpp.
FoundDevice find_device(const std::string& wanted, Precision precision);

}  // namespace vecfuse::opencl

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The OpenCL devices of this machine. Nothing initialises OpenCL but these functions and compiling for that strategy.
namespace vecfuse {

/// What a device computes in. Arrays are doubles at the interface either way.
enum class Precision { F64, F32 };

/// `f64` or `f32`.
std::string_view to_string(Precision precision);
/// The inverse of to_string. An unknown name throws Error.
Precision parse_precision(std::string_view name);

struct Device {
  enum class Kind { Gpu, Accelerator, Cpu };

  int number = 0;  ///< From 0, over all platforms.
  std::string name;
  std::string platform;
  std::string driver;  ///< Its version.
  Kind kind = Kind::Cpu;
  bool has_fp64 = false;
  std::uint64_t compute_units = 0;
  std::uint64_t max_work_group = 0;  ///< In work-items, for a group of one dimension.
  std::uint64_t local_bytes = 0;
  std::uint64_t global_bytes = 0;
  std::uint64_t max_buffer_bytes = 0;
  std::string fault{};  ///< Why it is unusable, if it is.
};

struct Platform {
  std::string name;
  std::string version;
  std::vector<Device> devices;
  std::string fault;  ///< What its driver failed at, if it did. The other platforms can still be used.
};

/// Empty if no driver is installed. Throws Error if this build has no OpenCL.
std::vector<Platform> platforms();

/// The device that these settings of Options stand for. Throws Error if there is none, or it cannot run them.
Device choose_device(const std::string& device = {}, Precision precision = Precision::F64);

/// In seconds, by the device's own clock.
struct DeviceTime {
  double kernels = 0;
  double transfers = 0;
};

}  // namespace vecfuse

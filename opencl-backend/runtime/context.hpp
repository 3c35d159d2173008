#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "opencl-backend/runtime/devices.hpp"

namespace vecfuse::opencl {

/// Of an element of memory or a kernel's argument. Real is double or float, by the precision.
enum class Type : std::uint8_t { Real, Int, Long };

/// A buffer on the device. Copies share it.
struct Memory {
  std::shared_ptr<std::remove_pointer_t<cl_mem>> handle;
  Type type = Type::Real;
};

/// Memory from some element on.
struct View {
  Memory memory;
  std::int64_t at = 0;
};

/// How code is written for a device.
struct Style {
  Precision precision = Precision::F64;
  /// A work-item takes a run of neighbouring rows, which suits a CPU. Or else neighbouring work-items take
  /// neighbouring rows, so that a GPU coalesces their reads.
  bool contiguous = false;
  int lanes = 1;  ///< Rows that a work-item computes at once, as a vector.
  bool has_fma = false;

  /// The rows of a contiguous work-item, and the most terms that one adds up of a segment.
  std::int64_t run() const { return std::int64_t{64} * lanes; }
  /// The work-group size where no limit is lower.
  std::size_t work_group() const { return contiguous ? 16 : 256; }

  std::string_view name(Type type) const;
  std::size_t bytes(Type type) const;
};

constexpr std::int64_t divide_up(std::int64_t a, std::int64_t b) { return (a + b - 1) / b; }

/// One device, opened for one precision. Threads share it.
class Context {
 public:
  Context(FoundDevice device, Precision precision);

  const FoundDevice& device() const { return device_; }
  const Style& style() const { return style_; }
  cl_context handle() const { return handle_.get(); }

  /// Throws Error, with `what` as the subject, if the device has no buffer that large.
  void require_room(Type type, std::int64_t count, std::string_view what) const;
  /// `contents`, if given, are in the device's own format. An empty buffer gets one element, which OpenCL insists on.
  Memory allocate(Type type, std::int64_t count, std::string_view what, const void* contents = nullptr) const;

  /// Throws Error with the driver's log.
  ProgramHandle build(const std::string& source) const;

 private:
  FoundDevice device_;
  Style style_;
  ContextHandle handle_;
};

}  // namespace vecfuse::opencl

#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "opencl-backend/codegen/kernel.hpp"
#include "vecfuse/device.hpp"

namespace vecfuse::opencl {

/// Commands that run in order, for one thread. Only `wait` and `abandon` block; host memory given to a command must
/// stay as it is until one of them has returned.
class Queue {
 public:
  Queue(const Context& context, bool timed);

  void write(const Memory& to, std::span<const double> from);
  void run(const Launch& launch);
  void read(const Memory& from, std::span<double> to);

  /// Throws Error unless every command since the last wait has succeeded.
  void wait();
  /// After an error: lets what is in flight end, as it may still touch host memory.
  void abandon() noexcept;

  /// Of all commands so far; zero unless timed.
  const DeviceTime& time() const { return time_; }

 private:
  struct Command {
    EventHandle event;
    std::string_view description;
    double DeviceTime::* account;
  };
  /// The host's copy of a transfer in single precision.
  struct Narrowed {
    std::vector<float> values;
    std::span<double> destination;  ///< Empty for a write.
  };

  void submit(std::string_view description, double DeviceTime::* account, auto enqueue);
  std::vector<float>& next_narrowed(std::size_t count, std::span<double> destination);
  void check_outcomes(cl_int wait_status) const;

  Style style_;
  bool timed_;
  std::vector<Narrowed> narrowed_;  ///< Kept from call to call, for their memory.
  std::size_t narrowed_in_use_ = 0;
  QueueHandle handle_;
  std::vector<Command> pending_;
  DeviceTime time_;
};

}  // namespace vecfuse::opencl

#include "opencl-backend/queue.hpp"

#include <algorithm>

namespace vecfuse::opencl {
namespace {

bool can_time(const Context& context) {
  const auto properties = device_info<cl_command_queue_properties>(context.device().id, CL_DEVICE_QUEUE_PROPERTIES);
  return (properties & CL_QUEUE_PROFILING_ENABLE) != 0;
}

double seconds_taken(cl_event event) {
  const auto nanoseconds = [event](cl_profiling_info moment) {
    return query<cl_ulong>("clGetEventProfilingInfo", clGetEventProfilingInfo, event, moment);
  };
  return static_cast<double>(nanoseconds(CL_PROFILING_COMMAND_END) - nanoseconds(CL_PROFILING_COMMAND_START)) * 1e-9;
}

}  // namespace

Queue::Queue(const Context& context, bool timed)
    : style_(context.style()),
      timed_(timed && can_time(context)),
      handle_(create<QueueHandle>("clCreateCommandQueue", clCreateCommandQueue, context.handle(), context.device().id,
                                  timed_ ? CL_QUEUE_PROFILING_ENABLE : 0)) {}

void Queue::submit(std::string_view description, double DeviceTime::* account, auto enqueue) {
  cl_event event = nullptr;
  check(enqueue(&event), description);
  pending_.push_back({EventHandle(event), description, account});
}

std::vector<float>& Queue::next_narrowed(std::size_t count, std::span<double> destination) {
  if (narrowed_in_use_ == narrowed_.size()) narrowed_.emplace_back();
  Narrowed& next = narrowed_[narrowed_in_use_++];
  next.values.resize(count);
  next.destination = destination;
  return next.values;
}

void Queue::write(const Memory& to, std::span<const double> from) {
  if (from.empty()) return;
  const void* source = from.data();
  if (style_.precision == Precision::F32) {
    std::vector<float>& values = next_narrowed(from.size(), {});
    std::ranges::transform(from, values.begin(), [](double x) { return static_cast<float>(x); });
    source = values.data();
  }
  submit("writing to the device", &DeviceTime::transfers, [&](cl_event* event) {
    return clEnqueueWriteBuffer(handle_.get(), to.handle.get(), CL_FALSE, 0, from.size() * style_.bytes(Type::Real),
                                source, 0, nullptr, event);
  });
}

void Queue::run(const Launch& launch) {
  submit(launch.description(), &DeviceTime::kernels,
         [&](cl_event* event) { return launch.enqueue(handle_.get(), event); });
}

void Queue::read(const Memory& from, std::span<double> to) {
  if (to.empty()) return;
  void* target = to.data();
  if (style_.precision == Precision::F32) target = next_narrowed(to.size(), to).data();
  submit("reading from the device", &DeviceTime::transfers, [&](cl_event* event) {
    return clEnqueueReadBuffer(handle_.get(), from.handle.get(), CL_FALSE, 0, to.size() * style_.bytes(Type::Real),
                               target, 0, nullptr, event);
  });
}

/// A command can fail though both its submission and the wait succeed. Its own status also says more than the wait's.
void Queue::check_outcomes(cl_int wait_status) const {
  for (const Command& command : pending_) {
    const auto outcome =
        query<cl_int>("clGetEventInfo", clGetEventInfo, command.event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS);
    if (outcome < 0) fail(command.description, outcome);
  }
  check(wait_status, "waiting for the device");
}

void Queue::wait() {
  check_outcomes(clFinish(handle_.get()));
  if (timed_) {
    for (const Command& command : pending_) time_.*command.account += seconds_taken(command.event.get());
  }
  for (const Narrowed& transfer : std::span(narrowed_).first(narrowed_in_use_)) {
    std::copy_n(transfer.values.begin(), transfer.destination.size(), transfer.destination.begin());
  }
  pending_.clear();
  narrowed_in_use_ = 0;
}

void Queue::abandon() noexcept {
  // Statuses are dropped here, as the error to report is the one that came before.
  if (clFinish(handle_.get()) != CL_SUCCESS) {
    for (const Command& command : pending_) {
      cl_event event = command.event.get();
      clWaitForEvents(1, &event);
    }
  }
  pending_.clear();
  narrowed_in_use_ = 0;
}

}  // namespace vecfuse::opencl

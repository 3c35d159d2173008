#include <fmt/format.h>

#include <array>

#include "cli/commands.hpp"
#include "cli/device_test.hpp"
#include "os/memory.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::cli {
namespace {

std::string amount(std::uint64_t bytes) { return os::describe_bytes(static_cast<double>(bytes)); }

std::string describe(const Device& device) {
  constexpr std::array kKinds{"GPU", "accelerator", "CPU"};
  return fmt::format(
      "  {}: {}{}\n"
      "     {}, {} compute units, driver {}, {}\n"
      "     work-group {}, local memory {}, memory {}, largest buffer {}\n",
      device.number, device.name, device.fault.empty() ? "" : " (unusable: " + device.fault + ")",
      kKinds.at(static_cast<std::size_t>(device.kind)), device.compute_units, device.driver,
      device.has_fp64 ? "f64 and f32" : "no fp64 (needs --precision f32)", device.max_work_group,
      amount(device.local_bytes), amount(device.global_bytes), amount(device.max_buffer_bytes));
}

std::string describe_default() {
  try {
    return fmt::format("The default is device {}.\n", choose_device().number);
  } catch (const Error& error) {
    return fmt::format("There is no default: {}\n", error.what());
  }
}

std::vector<Device> devices_to_test(const Arguments& arguments) {
  // Also for its error, if no device will do.
  const Device chosen = choose_device(arguments.device, parse_precision(arguments.precision.value_or("f32")));
  if (!arguments.device.empty()) return {chosen};
  std::vector<Device> all;
  for (const Platform& platform : platforms()) all.insert(all.end(), platform.devices.begin(), platform.devices.end());
  return all;
}

std::string list_devices() {
  std::string text;
  for (const Platform& platform : platforms()) {
    text += fmt::format("{} ({})\n", platform.name, platform.version);
    for (const Device& device : platform.devices) text += describe(device);
    if (!platform.fault.empty()) {
      text += fmt::format("  {}\n", platform.fault);
    } else if (platform.devices.empty()) {
      text += "  no device\n";
    }
  }
  return text + describe_default();
}

/// Each device in each precision that it has, unless the arguments name one of either.
Outcome test_devices(const Arguments& arguments) {
  Outcome report;
  for (const Device& device : devices_to_test(arguments)) {
    if (!device.fault.empty()) {
      report.text += fmt::format("{}: {}: left out as unusable: {}\n", device.number, device.name, device.fault);
      continue;
    }
    for (const Precision precision : {Precision::F64, Precision::F32}) {
      if (precision == Precision::F64 && !device.has_fp64) continue;
      if (arguments.precision && precision != parse_precision(*arguments.precision)) continue;
      std::vector<std::string> faults;
      try {
        faults = find_wrong_ops(
            {.strategy = Strategy::OpenCl, .device = std::to_string(device.number), .precision = precision});
      } catch (const Error& error) {
        faults = {error.what()};  // The other devices still get their turn.
      }
      report.text += fmt::format("{}: {}, {}: {}\n", device.number, device.name, to_string(precision),
                                 faults.empty() ? "every op agrees with the CPU" : "FAILED");
      for (const std::string& fault : faults) report.text += fmt::format("  {}\n", fault);
      if (!faults.empty()) report.status = Status::Failed;
    }
  }
  return report;
}

}  // namespace

Outcome run_devices(const Arguments& arguments) {
  return arguments.test ? test_devices(arguments) : Outcome{list_devices()};
}

}  // namespace vecfuse::cli

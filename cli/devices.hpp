#pragma once

#include <string>

#include "cli/strategy.hpp"

namespace vecfuse::cli {

/// `vecfuse devices`. Returns the text for standard output.
std::string list_devices();

struct DeviceReport {
  std::string text;
  bool passed = true;
};

/// `vecfuse devices --test`: each device in each precision that it has, unless the arguments name one of either.
DeviceReport test_devices(const StrategyArguments& arguments);

}  // namespace vecfuse::cli

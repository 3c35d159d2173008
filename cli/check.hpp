#pragma once

#include <string>

#include "cli/strategy.hpp"

namespace vecfuse::cli {

struct CheckArguments : StrategyArguments {
  std::string program;
};

/// `vecfuse check`. Returns the text for standard output.
std::string run_check(const CheckArguments& arguments);

}  // namespace vecfuse::cli

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/strategy.hpp"

namespace vecfuse::cli {

struct EvalArguments : StrategyArguments {
  std::string program;
  std::vector<std::string> data;
  std::optional<std::string> at;
  std::optional<std::string> jvp;
  std::optional<std::string> hvp;
  int threads = 1;
  bool gradient = false;
  bool json = false;
};

/// `vecfuse eval`. Returns the text for standard output.
std::string run_eval(const EvalArguments& arguments);

}  // namespace vecfuse::cli

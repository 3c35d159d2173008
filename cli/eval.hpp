#pragma once

#include <optional>
#include <string>
#include <vector>

namespace vecfuse::cli {

struct EvalArguments {
  std::string program;
  std::vector<std::string> data;
  std::optional<std::string> at;
  std::optional<std::string> jvp;
  std::optional<std::string> hvp;
  std::optional<std::string> strategy;
  int threads = 1;
  bool gradient = false;
  bool json = false;
};

/// `vecfuse eval`. Returns the text for standard output.
std::string run_eval(const EvalArguments& arguments);

}  // namespace vecfuse::cli

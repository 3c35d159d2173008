#pragma once

#include <string>

#include "cli/eval.hpp"

namespace vecfuse::cli {

struct ReplayArguments : StrategyArguments {
  ReportArguments report;
  std::string folder;
  bool gradient = false;
};

/// `vecfuse replay`
Outcome run_replay(const ReplayArguments& arguments);

}  // namespace vecfuse::cli

#pragma once

#include <optional>
#include <string>

#include "cli/outcome.hpp"
#include "cli/strategy.hpp"

namespace vecfuse::cli {

struct ExplainArguments : StrategyArguments {
  std::string program;
  std::optional<std::string> form;
  std::optional<std::string> mode;
  std::optional<std::string> output;
};

/// `vecfuse explain`
Outcome run_explain(const ExplainArguments& arguments);

}  // namespace vecfuse::cli

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/outcome.hpp"
#include "cli/strategy.hpp"
#include "vecfuse/diagnose.hpp"

// From the files on a command line to an evaluation, and from a failed one to a dump.
namespace vecfuse::cli {

struct RequestArguments : StrategyArguments {
  std::string program;
  std::vector<std::string> data;
  std::optional<std::string> at;
  std::optional<std::string> jvp;
  std::optional<std::string> hvp;
  DecimalMark decimal_mark = DecimalMark::Unstated;
  bool gradient = false;
  std::optional<std::string> dump_folder;
};

/// Does the work, and sets `failure` to the reason if its results deserve a dump.
using Work = std::function<Outcome(const Dump& request, const Model& model, std::string& failure)>;

/// Reads the files and runs `work`. If the arguments ask for it, saves a dump after a failure or a device fault.
Outcome run_request(const RequestArguments& arguments, const Work& work);

}  // namespace vecfuse::cli

#pragma once

#include <string>
#include <vector>

#include "cli/request.hpp"

namespace vecfuse::cli {

struct ReportArguments {
  std::vector<std::string> probes;
  bool json = false;
};

struct EvalArguments : RequestArguments {
  ReportArguments report;
};

/// The results that were asked for, and notes on why any is not finite. That also sets `failure`.
Outcome evaluate(const Dump& request, const Model& model, const ReportArguments& arguments, std::string& failure);

/// `vecfuse eval`
Outcome run_eval(const EvalArguments& arguments);

/// Lines on why an output or the gradient is not finite.
std::string explain_non_finite(const Evaluation& evaluation, Mode mode, std::size_t output);

}  // namespace vecfuse::cli

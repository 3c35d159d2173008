#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "vecfuse/diagnose.hpp"

// The subcommands, each in a file of its name, and what they share.
namespace vecfuse::cli {

/// The command line. Each subcommand has flags for some of it, and the rest keeps its default.
struct Arguments {
  std::string program;
  std::vector<std::string> data;
  std::optional<std::string> at;
  std::optional<std::string> free;
  bool at_zero = false;
  DecimalMark decimal_mark = DecimalMark::Unstated;

  std::optional<std::string> strategy;
  std::string device;
  std::optional<std::string> precision;
  std::optional<int> threads;
  bool no_rewrite_data = false;
  bool no_jacobian = false;

  bool parameters = false;
  bool gradient = false;
  std::optional<std::string> jvp;
  std::optional<std::string> hvp;
  std::vector<std::string> probes;
  bool json = false;
  std::optional<std::string> dump_folder;  ///< To write, or for `replay` to read.

  std::string form = "stages";
  std::optional<std::string> mode;
  std::string output;
  bool test = false;

  const std::optional<std::string>& point_file() const { return at ? at : free; }
  bool has_inputs() const { return !data.empty() || point_file() || at_zero; }

  Options options() const {
    Options options{
        .device = device, .precision = parse_precision(precision.value_or("f64")), .threads = threads.value_or(1)};
    options.rewrite_data = !no_rewrite_data;
    options.jacobian = !no_jacobian;
    if (strategy) options.strategy = parse_strategy(*strategy);
    return options;
  }
};

enum class Status { Ran = 0, Failed = 1, BadInput = 2, Unavailable = 3, Inconclusive = 4 };

/// What a command that ran has to say. One that could not run throws instead, and leaves standard output empty.
struct Outcome {
  std::string text;
  Status status = Status::Ran;
  std::string failure{};  ///< The reason, if its results deserve a dump.
  std::string notes{};    ///< For standard error, in whole lines.

  void note(const std::string& lines) { notes += "vecfuse: " + lines; }
};

Outcome run_eval(const Arguments& arguments);
Outcome run_check(const Arguments& arguments);
Outcome run_explain(const Arguments& arguments);
Outcome run_replay(const Arguments& arguments);
Outcome run_devices(const Arguments& arguments);

using Work = std::function<Outcome(const Dump& request, const Model& model, const Arguments& arguments)>;

/// Reads the files and runs `work`. If the arguments ask for it, saves a dump after a failure or a device fault.
Outcome run_request(const Arguments& arguments, const Work& work);

/// The results that were asked for, and notes on why any is not finite, which is a failure.
Outcome evaluate(const Dump& request, const Model& model, const Arguments& arguments);

/// Lines on why an output or the gradient is not finite.
std::string explain_non_finite(const Evaluation& evaluation, Mode mode, std::size_t output);

}  // namespace vecfuse::cli

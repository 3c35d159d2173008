#include <fmt/format.h>

#include "cli/commands.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::cli {
namespace {

/// The saved options, changed by the flags. Another strategy does not inherit a device or a precision.
Options overridden(Options options, const Arguments& arguments) {
  const Options given = arguments.options();
  const bool rewrite_data = options.rewrite_data && given.rewrite_data;
  const bool jacobian = options.jacobian && given.jacobian;
  if (given.strategy && given.strategy != options.strategy) options = {given.strategy, options.max_vector_bits};
  options.rewrite_data = rewrite_data;
  options.jacobian = jacobian;
  if (!given.device.empty()) options.device = given.device;
  if (arguments.threads) options.threads = given.threads;
  if (arguments.precision) options.precision = given.precision;
  return options;
}

Model bind(const Evaluation& evaluation) try {
  return Compiled(evaluation.program, evaluation.options).bind(evaluation.data);
} catch (const Error& error) {
  if (error.kind() != Error::Kind::Unavailable) throw;
  throw Error(error.kind(), fmt::format("{}; --strategy runs the dump on another", error.what()));
}

}  // namespace

Outcome run_replay(const Arguments& arguments) {
  Dump dump = read_dump(*arguments.dump_folder);
  Options& options = dump.evaluation.options;
  const std::string history = fmt::format("saved by {}, with {} in {}, because: {}\n", dump.machine,
                                          to_string(*options.strategy), to_string(options.precision), dump.reason);
  options = overridden(options, arguments);
  dump.gradient = dump.gradient || arguments.gradient;

  Outcome outcome = evaluate(dump, bind(dump.evaluation), arguments);
  const CrossCheck check = cross_check(dump.evaluation);
  outcome.status = check.differs ? Status::Failed : Status::Ran;
  if (arguments.json) {
    outcome.note(history + check.text);
  } else {
    outcome.text =
        fmt::format("{}run again with {}\n\n{}\n{}", history, to_string(*options.strategy), outcome.text, check.text);
  }
  return outcome;
}

}  // namespace vecfuse::cli

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "vecfuse/files.hpp"

namespace vecfuse::cli {
namespace {

Outcome compile_only(const Arguments& arguments) {
  const Options options = arguments.options();
  Compiled(read_program(arguments.program), options).prepare_all();
  std::string where;
  if (options.strategy == Strategy::OpenCl) {
    const Device device = choose_device(options.device, options.precision);
    where = fmt::format(" for device {}, {}, in {}", device.number, device.name, to_string(options.precision));
  }
  return {fmt::format("{}: every mode of every output compiles{}\n", arguments.program, where)};
}

Outcome compare_strategies(const Dump& request, const Model& model, const Arguments& arguments) {
  const Evaluation& evaluation = request.evaluation;
  const CrossCheck check = cross_check(evaluation);
  std::string text = check.text;
  std::string failure;
  if (!check.is_finite) {
    const Evaluation on_arena{evaluation.program,
                              evaluation.data,
                              evaluation.x,
                              {.strategy = Strategy::Arena, .jacobian = evaluation.options.jacobian}};
    text += explain_non_finite(on_arena, model.outputs().front().is_scalar ? Mode::Gradient : Mode::Value, 0);
    failure = "the objective or its gradient is not finite";
  }
  if (check.differs) failure = "the cross-check failed";
  text += arguments.program + ": ";
  if (!failure.empty()) return {text + "FAILED\n", Status::Failed, failure};
  if (check.agrees) return {text + "passed\n"};
  return {text + "inconclusive: nothing differs, but not everything was compared\n", Status::Inconclusive};
}

}  // namespace

Outcome run_check(const Arguments& arguments) {
  return arguments.has_inputs() ? run_request(arguments, compare_strategies) : compile_only(arguments);
}

}  // namespace vecfuse::cli

#include "cli/check.hpp"

#include <fmt/format.h>

#include "cli/eval.hpp"
#include "vecfuse/files.hpp"

namespace vecfuse::cli {
namespace {

Outcome compile_only(const RequestArguments& arguments) {
  const Options options = arguments.options();
  Compiled(read_program(arguments.program), options).prepare_all();
  std::string where;
  if (options.strategy == Strategy::OpenCl) {
    const Device device = choose_device(options.device, options.precision);
    where = fmt::format(" for device {}, {}, in {}", device.number, device.name, to_string(options.precision));
  }
  return {fmt::format("{}: every mode of every output compiles{}\n", arguments.program, where)};
}

}  // namespace

Outcome run_check(const RequestArguments& arguments) {
  if (arguments.data.empty() && !arguments.at) return compile_only(arguments);
  return run_request(arguments, [&](const Dump& request, const Model& model, std::string& failure) {
    const CrossCheck check = cross_check(request.evaluation);
    std::string text = check.text;
    if (!check.is_finite) {
      const Evaluation on_arena{
          request.evaluation.program, request.evaluation.data, request.evaluation.x, {Strategy::Arena}};
      text += explain_non_finite(on_arena, model.outputs().front().is_scalar ? Mode::Gradient : Mode::Value, 0);
      failure = "the objective or its gradient is not finite";
    }
    if (check.differs) failure = "the cross-check failed";
    text += arguments.program + ": ";
    if (!failure.empty()) return Outcome{text + "FAILED\n", Status::Failed};
    if (check.agrees) return Outcome{text + "passed\n"};
    return Outcome{text + "inconclusive: nothing differs, but not everything was compared\n", Status::Inconclusive};
  });
}

}  // namespace vecfuse::cli

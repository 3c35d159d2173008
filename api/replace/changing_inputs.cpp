#include "api/replace/changing_inputs.hpp"

#include <algorithm>

#include "io/text/errors.hpp"
#include "ir/passes/repeated_setup.hpp"

namespace vecfuse::api {

ir::InputSet changing_inputs(const ir::Hoisted& program, const Options& options) {
  if (options.changing.empty()) return {};
  if (options.strategy == Strategy::OpenCl)
    throw usage_error("the strategy 'opencl' cannot replace data in place: leave out 'changing', and bind again");
  if (!options.split.empty())
    throw usage_error(
        "data that is split across ranks cannot be replaced in place: leave out 'changing', and bind again");

  const auto& [setup, rest] = program;
  const std::size_t first_derived = rest.inputs.size() - setup.outputs.size();
  const std::span declared = std::span(rest.inputs).first(first_derived);
  ir::InputSet changing;
  for (const std::string& name : options.changing) {
    if (std::ranges::count(rest.size_names, name) > 0)
      throw usage_error("'changing' names '{}', which is a size: only values may change, and not shapes", name);
    const auto input = std::ranges::find(declared, name, &ir::Input::name);
    if (input == declared.end() || input->varies())
      throw usage_error("'changing' names '{}', which is neither data nor an index of the program", name);
    changing.insert(input - declared.begin());
  }
  for (const std::size_t output : ir::outputs_reading(setup, changing)) changing.insert(first_derived + output);
  return changing;
}

}  // namespace vecfuse::api

#include "api/replace/changing_inputs.hpp"

#include <algorithm>

#include "io/text/errors.hpp"
#include "ir/passes/repeated_setup.hpp"

namespace vecfuse::api {

ir::InputSet changing_declarations(const array::Interface& interface, const Options& options) {
  if (options.changing.empty()) return {};
  if (options.strategy == Strategy::OpenCl)
    throw usage_error("the strategy 'opencl' cannot replace data in place: leave out 'changing', and bind again");
  if (!options.split.empty())
    throw usage_error(
        "data that is split across ranks cannot be replaced in place: leave out 'changing', and bind again");

  const std::vector<array::Declaration>& declared = interface.inputs;
  ir::InputSet changing;
  for (const std::string& name : options.changing) {
    if (std::ranges::count(interface.size_names, name) > 0)
      throw usage_error("'changing' names '{}', which is a size: only values may change, and not shapes", name);
    const auto input = std::ranges::find(declared, name, &array::Declaration::name);
    if (input == declared.end() || input->varies())
      throw usage_error("'changing' names '{}', which is neither data nor an index of the program", name);
    changing.insert(input - declared.begin());
  }
  return changing;
}

ir::InputSet changing_inputs(const array::Interface& interface, const ir::Hoisted& program, const Options& options) {
  ir::InputSet changing = changing_declarations(interface, options);
  if (changing.empty()) return {};
  const auto& [setup, rest] = program;
  const std::size_t first_derived = rest.inputs.size() - setup.outputs.size();
  const auto changes = [&](const ir::Node& node) {
    return node.op == ir::Op::Input && changing.contains(node.input());
  };
  for (std::size_t k = interface.inputs.size(); k < first_derived; ++k) {
    const ir::Origin* origin = rest.inputs[k].origin.get();
    if (origin == nullptr) continue;
    const bool is_view = origin->kind == ir::Origin::Kind::Declared && changing.contains(origin->declaration);
    if (!is_view && std::ranges::none_of(origin->work, changes)) continue;
    // It could be checked only once the old data is overwritten.
    if (!origin->subscript.empty()) {
      throw usage_error("{} is computed from data that 'changing' names; declare its positions as an index",
                        origin->subscript);
    }
    changing.insert(k);
  }
  for (const std::size_t output : ir::outputs_reading(setup, changing)) changing.insert(first_derived + output);
  return changing;
}

}  // namespace vecfuse::api

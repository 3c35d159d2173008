#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "lang/grammar.hpp"
#include "lang/hints.hpp"
#include "stats/functions.hpp"

namespace vecfuse::lang {
namespace {

using array::Function;

bool takes(const Function& function, std::size_t count) {
  const auto commas = static_cast<std::size_t>(std::ranges::count(function.parameters, ','));
  return function.parameters.ends_with("...") ? count >= commas : count == commas + 1;
}

/// The input behind a last argument that must be an index.
Value index_for(const Function& function, const Operand& argument) {
  if (const auto* index = std::get_if<Index>(&argument.meaning)) return array::Graph::input_of(*index);
  throw Fault(argument.token.place, "the second argument of {} must be declared with 'index'", function.name);
}

}  // namespace

bool is_function(std::string_view name) { return std::ranges::count(stats::functions(), name, &Function::name) > 0; }

void require_function(const Token& name) {
  if (is_function(name.text)) return;
  std::vector<std::string_view> names;
  for (const Function& function : stats::functions())
    if (!function.is_operator) names.push_back(function.name);
  throw Fault(name.place, "unknown function " + quote(name.text) + function_hint(name.text, names));
}

Value call(const Token& name, std::span<const Operand> arguments) {
  for (const Function& function : stats::functions()) {
    if (function.name != name.text || !takes(function, arguments.size())) continue;
    std::vector<Value> values;
    for (const Operand& argument : arguments) {
      const bool is_index = &argument == &arguments.back() && function.parameters.ends_with("index");
      values.push_back(is_index ? index_for(function, argument) : argument.value());
    }
    return function.build(values);
  }
  throw wrong_arguments(name, arguments.size());
}

Fault wrong_arguments(const Token& name, std::size_t count) {
  std::string forms;
  for (const Function& function : stats::functions())
    if (function.name == name.text)
      forms += fmt::format("{}{}({})", forms.empty() ? "" : " or ", function.name, function.parameters);
  return {name.place, fmt::format("expected {}, found {} argument{}", forms, count, count == 1 ? "" : "s")};
}

}  // namespace vecfuse::lang

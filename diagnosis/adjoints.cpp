// Each chosen value has a further parameter added to it, whose gradient is its adjoint.

#include "diagnosis/adjoints.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ir/lower/program_access.hpp"
#include "lang/parse.hpp"

namespace vecfuse::api {

std::string tap_name(std::string_view name) { return fmt::format("tap {}", name); }

std::vector<std::vector<double>> adjoints_of(const Evaluation& evaluation, const Options& options,
                                             const std::string& text,
                                             const std::function<bool(std::string_view name)>& is_chosen) {
  const std::string& source = ir::ProgramAccess::body(evaluation.program).source;
  const Program tapped = lang::parse(text, source, [&](Builder& builder, std::string_view name, Value value) {
    if (!is_chosen(name)) return value;
    return value + (value.size() ? builder.param(tap_name(name), *value.size()) : builder.param(tap_name(name)));
  });
  // The body alone, so that a tap's size is not taken for the user's reliance on an order of groups.
  const Model model = Compiled(ir::ProgramAccess::wrap(ir::ProgramAccess::body(tapped)), options).bind(evaluation.data);
  Workspace workspace(model);
  workspace.prepare(Mode::Gradient);

  const auto is_tap = [](const Variable& parameter) { return parameter.name.starts_with(tap_name("")); };
  std::vector<double> x(model.dimension(), -0.0);  // The one number whose addition changes nothing.
  auto given = evaluation.x.begin();
  for (const Variable& parameter : model.parameters()) {
    if (is_tap(parameter)) continue;
    std::copy_n(given, parameter.size, x.data() + parameter.offset);
    given += static_cast<std::ptrdiff_t>(parameter.size);
  }
  std::vector<double> gradient(x.size());
  workspace.gradient(x, gradient);
  x = std::vector<double>();  // Makes room for the copies.

  std::vector<std::vector<double>> adjoints;
  for (const Variable& tap : model.parameters())
    if (is_tap(tap)) adjoints.emplace_back(gradient.data() + tap.offset, gradient.data() + tap.offset + tap.size);
  return adjoints;
}

}  // namespace vecfuse::api

#include "cli/eval.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "cli/report.hpp"
#include "io/memory.hpp"
#include "vecfuse/files.hpp"
#include "vecfuse/vecfuse.hpp"

namespace vecfuse::cli {
namespace {

using Point = std::span<const double>;

Options options_of(const EvalArguments& arguments) {
  if (arguments.threads != 1)
    throw Error(Error::Kind::Usage,
                fmt::format("--threads must be 1, not {}: every strategy runs on one thread", arguments.threads));
  return arguments.options();
}

/// A point or a direction, as a flat vector. Empty if its flag was not given.
std::optional<std::vector<double>> read_flat(const Model& model, const std::optional<std::string>& path) {
  if (!path) return std::nullopt;
  const Data point = read_data({*path});
  try {
    return model.flatten(point);
  } catch (const Error& error) {
    // A missing parameter has no array that could say which file it is missing from.
    if (std::string_view(error.what()).starts_with(*path + ":")) throw;
    throw Error(error.kind(), fmt::format("{}: {}", *path, error.what()));
  }
}

std::vector<double> read_point(const Model& model, const EvalArguments& arguments) {
  if (auto point = read_flat(model, arguments.at)) return std::move(*point);
  const auto needed = std::ranges::find_if(model.parameters(), [](const Variable& p) { return p.size > 0; });
  if (needed == model.parameters().end()) return {};
  throw Error(Error::Kind::Usage, fmt::format("{}: parameter '{}' needs a value; give the parameters with --at FILE",
                                              arguments.program, needed->name));
}

/// `compute(output, entry)` fills in the entry for each output.
template <typename Compute>
Section by_output(std::string title, const Model& model, Compute compute) {
  Section section{std::move(title), {}};
  for (const Variable& output : model.outputs()) {
    std::vector<double> values(output.size);
    compute(section.entries.size(), std::span(values));
    section.entries.push_back({output.name, output.is_scalar, std::move(values)});
  }
  return section;
}

/// `compute(flat)` fills in a vector of the model's dimension.
template <typename Compute>
Section by_parameter(std::string title, const Model& model, Compute compute) {
  std::vector<double> flat(model.dimension());
  compute(std::span(flat));
  Section section{std::move(title), {}};
  for (const Variable& parameter : model.parameters()) {
    const Point part = Point(flat).subspan(parameter.offset, parameter.size);
    section.entries.push_back({parameter.name, parameter.is_scalar, {part.begin(), part.end()}});
  }
  return section;
}

}  // namespace

std::string run_eval(const EvalArguments& arguments) {
  const Options options = options_of(arguments);
  const Program program = read_program(arguments.program);
  const Compiled compiled(program, options);
  const Data data = read_data({arguments.data.begin(), arguments.data.end()});
  const Model model = compiled.bind(data);

  if (const Variable& objective = model.outputs().front();
      !objective.is_scalar && (arguments.gradient || arguments.hvp))
    throw Error(Error::Kind::Usage,
                fmt::format("{}: {} needs the first output to be a scalar, but '{}' is a vector", arguments.program,
                            arguments.gradient ? "--grad" : "--hvp", objective.name));
  const std::vector<double> x = read_point(model, arguments);
  const auto jvp_direction = read_flat(model, arguments.jvp);
  const auto hvp_direction = read_flat(model, arguments.hvp);

  double numbers = 0;
  for (const Variable& output : model.outputs()) numbers += static_cast<double>(output.size) * (jvp_direction ? 3 : 1);
  constexpr double kBytesAsText = 52;  // Twice the longest, since a string moves as it grows.
  io::require_memory(numbers * (sizeof(double) + (arguments.json ? kBytesAsText : 0)),
                     [&] { return fmt::format("printing {} numbers", numbers); });

  Workspace workspace(model);
  std::vector<Section> sections;
  sections.push_back(by_output(
      "outputs", model, [&](std::size_t output, std::span<double> values) { workspace.value(output, x, values); }));
  if (arguments.gradient)
    sections.push_back(by_parameter("gradient", model, [&](std::span<double> flat) { workspace.gradient(x, flat); }));
  if (jvp_direction)
    sections.push_back(by_output("jvp", model, [&](std::size_t output, std::span<double> tangent) {
      std::vector<double> values(tangent.size());
      workspace.jvp(output, x, *jvp_direction, values, tangent);
    }));
  if (hvp_direction)
    sections.push_back(
        by_parameter("hvp", model, [&](std::span<double> flat) { workspace.hvp(x, *hvp_direction, flat); }));
  auto labels = element_labels(program, data);
  for (Section& section : sections)
    for (Entry& entry : section.entries) entry.labels = labels[entry.name];
  return arguments.json ? to_json(sections) : to_table(sections);
}

}  // namespace vecfuse::cli

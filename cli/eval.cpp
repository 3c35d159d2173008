#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "cli/commands.hpp"
#include "cli/report.hpp"
#include "io/text/json_text.hpp"
#include "os/memory.hpp"

namespace vecfuse::cli {
namespace {

/// Still without its values.
ReportField field_of(const Model& model, const Variable& variable) {
  ReportField field{variable.name, variable.shape, {}};
  for (const std::string& size : variable.axes) field.levels.push_back(model.levels(size));
  return field;
}

/// `compute(output, values)` fills in each output of `joined`, which has the model's outputs or those joined in order.
template <typename Compute>
Section by_output(std::string title, const Model& model, const Model& joined, Compute compute) {
  Section section{std::move(title), {}};
  std::size_t next = 0;
  std::vector<double> values;
  std::size_t taken = 0;
  for (const Variable& output : model.outputs()) {
    while (taken + output.size > values.size()) {
      values.resize(joined.outputs()[next].size);
      compute(next++, std::span(values));
      taken = 0;
    }
    ReportField& entry = section.entries.emplace_back(field_of(model, output));
    if (taken == 0 && output.size == values.size()) {
      entry.values.swap(values);
    } else {
      entry.values.assign(values.data() + taken, values.data() + taken + output.size);
      taken += output.size;
    }
  }
  return section;
}

/// The parts of a flat vector that the variables name.
Section by_variable(std::string title, const Model& model, const std::vector<Variable>& variables,
                    std::span<const double> flat) {
  Section section{std::move(title), {}};
  for (const Variable& variable : variables) {
    const auto part = flat.subspan(variable.offset, variable.size);
    std::vector<double>& values = section.entries.emplace_back(field_of(model, variable)).values;
    values.assign(part.begin(), part.end());
    for (std::size_t k = 0; variable.by_columns && k < part.size(); ++k) {
      const std::size_t columns = variable.shape.back();
      const std::size_t rows = variable.shape[variable.shape.size() - 2];
      const std::size_t within = k % (rows * columns);
      values[k] = part[k - within + within % columns * rows + within / columns];
    }
  }
  return section;
}

/// `compute(flat)` fills in a vector of the model's dimension.
template <typename Compute>
Section by_parameter(std::string title, const Model& model, Compute compute) {
  std::vector<double> flat(model.dimension());
  compute(std::span(flat));
  return by_variable(std::move(title), model, model.parameters(), flat);
}

void add_parameters(std::vector<Section>& sections, const Model& model, std::span<const double> x,
                    bool has_constraints) {
  std::vector<double> values(model.constrained_dimension());
  Workspace(model).constrain(x, values);
  sections.push_back(by_variable("parameters", model, model.constrained_parameters(), values));
  if (!has_constraints) return;
  sections.push_back(by_variable("free", model, model.parameters(), x));
  sections.back().remark = " numbers";
}

std::vector<Section> compute(const Dump& request, const Model& model) {
  constexpr std::size_t kMostApart = 64;
  const bool joins = model.outputs().size() > kMostApart;
  const Model joined = joins ? bind_with_joined_outputs(request.evaluation) : model;

  Workspace workspace(joined);
  const std::size_t outputs = joined.outputs().size();
  if (request.hvp_direction) workspace.prepare(Mode::Hvp);
  if (request.gradient) workspace.prepare(Mode::Gradient);
  for (std::size_t k = 0; k < outputs && request.jvp_direction; ++k) workspace.prepare(Mode::Jvp, k);
  for (std::size_t k = 0; k < outputs; ++k) workspace.prepare(Mode::Value, k);

  // Preparing fills no memory, so all that the calls will fill can be checked at once.
  const int copies = (request.jvp_direction ? 3 : 1) + (joins ? 1 : 0);
  double numbers = 0;
  for (const Variable& output : model.outputs()) numbers += static_cast<double>(output.size) * copies;
  os::require_memory(numbers * sizeof(double) + static_cast<double>(workspace.scratch_bytes()),
                     [] { return "computing all that was asked for"; });

  const std::vector<double>& x = request.evaluation.x;
  std::vector<Section> sections;
  sections.push_back(by_output("outputs", model, joined, [&](std::size_t output, std::span<double> values) {
    workspace.value(output, x, values);
  }));
  if (request.gradient)
    sections.push_back(by_parameter("gradient", model, [&](std::span<double> flat) { workspace.gradient(x, flat); }));
  if (request.jvp_direction)
    sections.push_back(by_output("jvp", model, joined, [&](std::size_t output, std::span<double> tangent) {
      std::vector<double> values(tangent.size());
      workspace.jvp(output, x, *request.jvp_direction, values, tangent);
    }));
  if (request.hvp_direction)
    sections.push_back(
        by_parameter("hvp", model, [&](std::span<double> flat) { workspace.hvp(x, *request.hvp_direction, flat); }));
  return sections;
}

void add_probes(std::vector<Section>& sections, const Dump& request, const std::vector<std::string>& names) {
  Section values{"probes", {}};
  Section adjoints{"adjoints", {}};
  for (Probe& each : probe(request.evaluation, names, request.gradient)) {
    values.entries.push_back({each.name, each.shape, each.levels, std::move(each.values)});
    adjoints.entries.push_back({each.name, each.shape, each.levels, std::move(each.adjoint)});
  }
  sections.push_back(std::move(values));
  if (request.gradient) sections.push_back(std::move(adjoints));
}

/// The first entry that is not finite.
std::optional<std::size_t> find_fault(const Section& section) {
  for (std::size_t k = 0; k < section.entries.size(); ++k)
    if (!std::ranges::all_of(section.entries[k].values, [](double x) { return std::isfinite(x); })) return k;
  return std::nullopt;
}

template <typename Find>
std::string explain_with(Find find) try {
  const std::optional<NonFinite> found = find();
  return found ? found->text : "a result was not finite, but is when it is computed again\n";
} catch (const std::exception& error) {
  return fmt::format("a result is not finite, and its cause could not be traced: {}\n", error.what());
}

/// Of the first output that is not finite, and of a gradient that is not finite though the objective is. If there is
/// neither, of the first jvp or hvp.
void diagnose(const std::vector<Section>& sections, const Dump& request, Outcome& outcome) {
  const std::optional<std::size_t> output = find_fault(sections[0]);
  const bool in_gradient = request.gradient && output != 0 && find_fault(sections[1]);
  if (output) outcome.note(explain_non_finite(request.evaluation, Mode::Value, *output));
  if (in_gradient) outcome.note(explain_non_finite(request.evaluation, Mode::Gradient, 0));
  for (const Section& section : sections) {
    const std::optional<std::size_t> entry = find_fault(section);
    if (!entry) continue;
    outcome.failure = fmt::format("'{}' is not finite in the {}", section.entries[*entry].name, section.title);
    if (output || in_gradient) return;
    outcome.note(explain_with([&] {
      return section.title == "jvp"
                 ? find_non_finite_along(request.evaluation, *request.jvp_direction, Mode::Jvp, *entry)
                 : find_non_finite_along(request.evaluation, *request.hvp_direction, Mode::Hvp);
    }));
    return;
  }
}

}  // namespace

std::string explain_non_finite(const Evaluation& evaluation, Mode mode, std::size_t output) {
  return explain_with([&] { return find_non_finite(evaluation, mode, output); });
}

Outcome evaluate(const Dump& request, const Model& model, const Arguments& arguments) {
  std::vector<Section> sections = compute(request, model);
  Outcome outcome;
  diagnose(sections, request, outcome);
  const std::map<std::string, std::string> constraints = constraints_of(request.evaluation.program);
  for (Section& derivatives : std::span(sections).subspan(constraints.empty() ? sections.size() : 1))
    derivatives.remark = ", in the free numbers";
  if (arguments.parameters) add_parameters(sections, model, request.evaluation.x, !constraints.empty());
  if (!arguments.probes.empty()) add_probes(sections, request, arguments.probes);
  if (arguments.json) {
    double numbers = 0;
    for (const Section& section : sections)
      for (const ReportField& entry : section.entries) numbers += static_cast<double>(entry.values.size());
    os::require_memory(numbers * io::kBytesPerJsonNumber, [&] { return fmt::format("printing {} numbers", numbers); });
  }
  outcome.text = arguments.json ? to_json(sections, model, constraints) : to_table(sections);
  return outcome;
}

Outcome run_eval(const Arguments& arguments) { return run_request(arguments, evaluate); }

}  // namespace vecfuse::cli

#include "cli/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
#include <optional>
#include <set>
#include <span>
#include <string_view>

#include "io/text/json_array.hpp"

namespace vecfuse::cli {
namespace {

/// A longer axis shows only its ends and a summary.
constexpr std::size_t kLongestWhole = 8;
constexpr std::size_t kShownAtEachEnd = 3;

std::string rounded(double x, int digits) {
  return std::isfinite(x) ? fmt::format("{:.{}g}", x, digits) : std::string(io::non_finite_name(x));
}
std::string brief(double x) { return rounded(x, 6); }

std::string briefs(std::span<const double> values) {
  std::string text;
  for (const double x : values) text += (text.empty() ? "" : "  ") + brief(x);
  return text;
}

/// `append(item)` writes the value of each `name(item)`. All goes into one string, which may be gigabytes.
template <typename Items, typename Name, typename Append>
void append_object(std::string& json, std::string_view title, const Items& items, Name name, Append append) {
  json += fmt::format("{}\n  \"{}\": {{", json.ends_with('{') ? "" : ",", title);
  for (const auto& item : items) {
    json += fmt::format("{}\n    \"{}\": ", json.ends_with('{') ? "" : ",", std::invoke(name, item));
    append(item);
  }
  json += "\n  }";
}

/// The range and mean of the finite values, and how many others there are.
std::string summary(const ReportField& entry) {
  const auto is_finite = [](double x) { return std::isfinite(x); };
  const auto finite = static_cast<std::size_t>(std::ranges::count_if(entry.values, is_finite));
  if (finite == 0) return "none is finite";

  double mean = 0;
  double min = std::numeric_limits<double>::infinity();
  double max = -min;
  for (const double x : entry.values) {
    if (!is_finite(x)) continue;
    mean += x / static_cast<double>(finite);  // A plain sum could overflow.
    min = std::min(min, x);
    max = std::max(max, x);
  }
  std::string text = fmt::format("min {}, mean {}, max {}", brief(min), brief(mean), brief(max));
  if (finite == entry.values.size()) return text;
  const auto first = static_cast<std::size_t>(std::ranges::find_if_not(entry.values, is_finite) - entry.values.begin());
  const Variable variable{.name = entry.name, .is_scalar = false, .shape = entry.shape};
  return fmt::format("{}; {} not finite, the first at {}", text, entry.values.size() - finite,
                     variable.element_name(first));
}

/// Nothing stands for those that are left out.
std::vector<std::optional<std::size_t>> shown_of(std::size_t count) {
  std::vector<std::optional<std::size_t>> shown;
  for (std::size_t k = 0; k < count; ++k) {
    if (count > kLongestWhole && k == kShownAtEachEnd) {
      shown.emplace_back();
      k = count - kShownAtEachEnd;
    }
    shown.emplace_back(k);
  }
  return shown;
}

std::string readable(const std::string& label) {
  std::string quoted = io::json_string(label);
  return quoted.size() == label.size() + 2 ? label : quoted;
}

/// The places of a row along the first axes. Nothing for the rows of a matrix that have no labels.
std::string row_name(const ReportField& entry, std::size_t axes, std::size_t row) {
  if (axes == 1 && entry.levels[0].empty()) return "";
  std::vector<std::string> places(axes);
  for (std::size_t axis = axes; axis-- > 0; row /= entry.shape[axis]) {
    const std::size_t at = row % entry.shape[axis];
    places[axis] = entry.levels[axis].empty() ? std::to_string(at) : readable(entry.levels[axis][at]);
  }
  return axes == 1 ? places[0] : fmt::format("[{}, :]", fmt::join(places, ", "));
}

/// The last axis goes across, under any labels, and each row is followed by its name. A vector goes down.
std::vector<std::string> grid_lines(const ReportField& entry) {
  const bool is_vector = entry.shape.size() == 1;
  const std::size_t columns = is_vector ? 1 : entry.shape.back();
  const std::vector<std::optional<std::size_t>> across = shown_of(columns);
  std::vector<std::vector<std::string>> grid;
  const auto add_row = [&](auto cell, std::string name) {
    std::vector<std::string>& cells = grid.emplace_back();
    for (const std::optional<std::size_t>& column : across) cells.push_back(column ? cell(*column) : "...");
    cells.push_back(std::move(name));
  };
  if (!is_vector && !entry.levels.back().empty())
    add_row([&](std::size_t column) { return readable(entry.levels.back()[column]); }, "");
  for (const std::optional<std::size_t>& row : shown_of(entry.values.size() / columns)) {
    if (!row) {
      grid.emplace_back();
      continue;
    }
    add_row([&](std::size_t column) { return brief(entry.values[*row * columns + column]); },
            row_name(entry, is_vector ? 1 : entry.shape.size() - 1, *row));
  }

  std::vector<std::size_t> widths(across.size());
  for (const std::vector<std::string>& cells : grid)
    for (std::size_t k = 0; k + 1 < cells.size(); ++k) widths[k] = std::max(widths[k], cells[k].size());
  std::vector<std::string> lines;
  for (const std::vector<std::string>& cells : grid) {
    std::string& line = lines.emplace_back();
    for (std::size_t k = 0; k + 1 < cells.size(); ++k) line += fmt::format("{:{}}  ", cells[k], widths[k]);
    line += cells.empty() ? "..." : cells.back();
    line.erase(line.find_last_not_of(' ') + 1);
  }
  if (std::max(columns, entry.values.size() / columns) > kLongestWhole) lines.push_back(summary(entry));
  return lines;
}

std::string label(const ReportField& entry) {
  return entry.shape.empty() ? entry.name : fmt::format("{}[{}]", entry.name, fmt::join(entry.shape, ", "));
}

std::vector<std::string> lines_of(const ReportField& entry) {
  const std::span<const double> values = entry.values;
  if (entry.shape.empty()) return {rounded(values[0], 12)};
  if (values.empty()) return {"empty"};
  if (entry.shape.size() > 1 || !entry.levels[0].empty()) return grid_lines(entry);
  if (values.size() <= kLongestWhole) return {briefs(values)};
  return {fmt::format("{}  ...  {}", briefs(values.first(kShownAtEachEnd)), briefs(values.last(kShownAtEachEnd))),
          summary(entry)};
}

std::string table_rows(const ReportField& entry, std::size_t label_width) {
  std::string rows;
  for (const std::string& line : lines_of(entry))
    rows += fmt::format("  {:{}}  {}\n", rows.empty() ? label(entry) : "", label_width, line);
  return rows;
}

}  // namespace

std::string to_json(const std::vector<Section>& sections, const Model& model,
                    const std::map<std::string, std::string>& constraints) {
  std::string json = "{";
  // As data or a point would give it, so that it can be read back.
  const auto append_entry = [&](const ReportField& entry) {
    io::append_json_array(json, entry.shape, entry.levels,
                          [&](std::size_t k) { io::append_json(json, entry.values[k]); });
  };
  for (const Section& section : sections)
    append_object(json, section.title, section.entries, &ReportField::name, append_entry);
  if (!constraints.empty()) {
    append_object(
        json, "constraints", constraints, [](const auto& entry) { return entry.first; },
        [&](const auto& entry) { json += io::json_string(entry.second); });
  }
  std::set<std::string> labelled;
  for (const auto& [name, size] : model.sizes()) labelled.insert(name);
  for (const auto* variables : {&model.parameters(), &model.outputs()})
    for (const Variable& variable : *variables) labelled.insert(variable.axes.begin(), variable.axes.end());
  std::erase_if(labelled, [&](const std::string& size) { return model.levels(size).empty(); });
  if (!labelled.empty()) {
    append_object(json, "levels", labelled, std::identity(),
                  [&](const std::string& size) { io::append_json(json, model.levels(size)); });
  }
  json += "\n}\n";
  return json;
}

std::string to_table(const std::vector<Section>& sections) {
  std::size_t label_width = 0;
  for (const Section& section : sections)
    for (const ReportField& entry : section.entries) label_width = std::max(label_width, label(entry).size());

  std::string table;
  for (const Section& section : sections) {
    table += fmt::format("{}{}{}\n{}", table.empty() ? "" : "\n", section.title, section.remark,
                         section.entries.empty() ? "  none\n" : "");
    for (const ReportField& entry : section.entries) table += table_rows(entry, label_width);
  }
  return table;
}

}  // namespace vecfuse::cli

#include "cli/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
#include <set>
#include <span>
#include <string_view>

#include "io/text/json_text.hpp"

namespace vecfuse::cli {
namespace {

/// A longer vector shows only its ends and a summary.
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

/// As data or a point would give it, so that it can be read back.
void append_entry(std::string& json, const ReportField& entry) {
  if (entry.is_scalar) return io::append_json(json, entry.values[0]);
  if (entry.labels.empty()) return io::append_json(json, entry.values);
  for (std::size_t k = 0; k < entry.values.size(); ++k) {
    json += fmt::format("{}{}: ", k == 0 ? "{" : ", ", io::json_string(entry.labels[k]));
    io::append_json(json, entry.values[k]);
  }
  json += '}';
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
  if (finite < entry.values.size())
    text += fmt::format("; {} not finite, the first at {}[{}]", entry.values.size() - finite, entry.name,
                        std::ranges::find_if_not(entry.values, is_finite) - entry.values.begin());
  return text;
}

/// A line for each value, beside its label.
std::vector<std::string> labelled_lines(const ReportField& entry) {
  const std::size_t count = entry.values.size();
  std::vector<std::size_t> shown;
  for (std::size_t k = 0; k < count; ++k)
    if (count <= kLongestWhole || k < kShownAtEachEnd || k >= count - kShownAtEachEnd) shown.push_back(k);
  std::size_t width = 0;
  for (const std::size_t k : shown) width = std::max(width, brief(entry.values[k]).size());

  std::vector<std::string> lines;
  for (const std::size_t k : shown) {
    if (k != lines.size() && lines.size() == kShownAtEachEnd) lines.emplace_back("...");
    const std::string quoted = io::json_string(entry.labels[k]);
    const bool is_plain = quoted.size() == entry.labels[k].size() + 2;
    lines.push_back(fmt::format("{:{}}  {}", brief(entry.values[k]), width, is_plain ? entry.labels[k] : quoted));
  }
  return lines;
}

std::string label(const ReportField& entry) {
  return entry.is_scalar ? entry.name : fmt::format("{}[{}]", entry.name, entry.values.size());
}

std::vector<std::string> lines_of(const ReportField& entry) {
  const std::span<const double> values = entry.values;
  if (entry.is_scalar) return {rounded(values[0], 12)};
  if (values.empty()) return {"empty"};
  std::vector<std::string> lines;
  if (!entry.labels.empty()) {
    lines = labelled_lines(entry);
  } else if (values.size() <= kLongestWhole) {
    lines = {briefs(values)};
  } else {
    lines = {fmt::format("{}  ...  {}", briefs(values.first(kShownAtEachEnd)), briefs(values.last(kShownAtEachEnd)))};
  }
  if (values.size() > kLongestWhole) lines.push_back(summary(entry));
  return lines;
}

std::string table_rows(const ReportField& entry, std::size_t label_width) {
  std::string rows;
  for (const std::string& line : lines_of(entry))
    rows += fmt::format("  {:{}}  {}\n", rows.empty() ? label(entry) : "", label_width, line);
  return rows;
}

}  // namespace

std::string to_json(const std::vector<Section>& sections, const Model& model) {
  std::string json = "{";
  for (const Section& section : sections)
    append_object(json, section.title, section.entries, &ReportField::name,
                  [&](const ReportField& entry) { append_entry(json, entry); });
  std::set<std::string> labelled;
  for (const auto& [name, size] : model.sizes()) labelled.insert(name);
  for (const auto* variables : {&model.parameters(), &model.outputs()})
    for (const Variable& variable : *variables) labelled.insert(variable.size_name);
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
    table +=
        fmt::format("{}{}\n{}", table.empty() ? "" : "\n", section.title, section.entries.empty() ? "  none\n" : "");
    for (const ReportField& entry : section.entries) table += table_rows(entry, label_width);
  }
  return table;
}

}  // namespace vecfuse::cli

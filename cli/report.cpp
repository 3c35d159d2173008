#include "cli/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string_view>

namespace vecfuse::cli {
namespace {

/// A longer vector shows only its ends and a summary.
constexpr std::size_t kLongestWhole = 8;
constexpr std::size_t kShownAtEachEnd = 3;

std::string non_finite_name(double x) {
  if (std::isnan(x)) return "NaN";
  return x > 0 ? "Inf" : "-Inf";
}

std::string json_number(double x) {
  if (!std::isfinite(x)) return fmt::format("\"{}\"", non_finite_name(x));
  // With a point, or readers would make an integer of it, and lose the sign of -0.
  const std::string shortest = fmt::format("{}", x);
  return shortest.find_first_of(".e") == std::string::npos ? shortest + ".0" : shortest;
}

std::string rounded(double x, int digits) {
  return std::isfinite(x) ? fmt::format("{:.{}g}", x, digits) : non_finite_name(x);
}
std::string brief(double x) { return rounded(x, 6); }

template <typename Items, typename Show>
std::string join(const Items& items, std::string_view separator, Show show) {
  std::string text;
  for (const auto& item : items) {
    if (!text.empty()) text += separator;
    text += show(item);
  }
  return text;
}

std::string json_entry(const Entry& entry) {
  const std::string numbers = join(entry.values, ", ", json_number);
  return fmt::format("\n    \"{}\": {}", entry.name, entry.is_scalar ? numbers : fmt::format("[{}]", numbers));
}

std::string json_section(const Section& section) {
  return fmt::format("  \"{}\": {{{}\n  }}", section.title, join(section.entries, ",", json_entry));
}

/// The range and mean of the finite values, and how many others there are.
std::string summary(const Entry& entry) {
  const auto is_finite = [](double x) { return std::isfinite(x); };
  std::vector<double> finite = entry.values;
  const std::size_t others = std::erase_if(finite, [&](double x) { return !is_finite(x); });
  if (finite.empty()) return "none is finite";

  double mean = 0;
  for (const double x : finite) mean += x / static_cast<double>(finite.size());  // A plain sum could overflow.
  const auto [min, max] = std::ranges::minmax(finite);
  std::string text = fmt::format("min {}, mean {}, max {}", brief(min), brief(mean), brief(max));
  if (others > 0)
    text += fmt::format("; {} not finite, the first at {}[{}]", others, entry.name,
                        std::ranges::find_if_not(entry.values, is_finite) - entry.values.begin());
  return text;
}

std::string label(const Entry& entry) {
  return entry.is_scalar ? entry.name : fmt::format("{}[{}]", entry.name, entry.values.size());
}

std::string table_rows(const Entry& entry, std::size_t label_width) {
  const auto row = [&](std::string_view left, const std::string& right) {
    return fmt::format("  {:{}}  {}\n", left, label_width, right);
  };
  const std::span<const double> values = entry.values;
  if (entry.is_scalar) return row(label(entry), rounded(values[0], 12));
  if (values.empty()) return row(label(entry), "empty");
  if (values.size() <= kLongestWhole) return row(label(entry), join(values, "  ", brief));
  return row(label(entry), fmt::format("{}  ...  {}", join(values.first(kShownAtEachEnd), "  ", brief),
                                       join(values.last(kShownAtEachEnd), "  ", brief))) +
         row("", summary(entry));
}

}  // namespace

std::string to_json(const std::vector<Section>& sections) {
  return fmt::format("{{\n{}\n}}\n", join(sections, ",\n", json_section));
}

std::string to_table(const std::vector<Section>& sections) {
  std::size_t label_width = 0;
  for (const Section& section : sections)
    for (const Entry& entry : section.entries) label_width = std::max(label_width, label(entry).size());

  return join(sections, "\n", [&](const Section& section) {
    const std::string rows =
        join(section.entries, "", [&](const Entry& entry) { return table_rows(entry, label_width); });
    return fmt::format("{}\n{}", section.title, rows.empty() ? "  none\n" : rows);
  });
}

}  // namespace vecfuse::cli

#include <algorithm>
#include <set>

#include "bench/harness/legend.hpp"
#include "bench/harness/timing.hpp"
#include "bench/track/chart.hpp"
#include "bench/track/page.hpp"
#include "bench/track/row_name.hpp"
#include "bench/track/text.hpp"

namespace vecfuse::bench::track {
namespace {

using Rows = std::vector<const RowRecord*>;

/// A strategy has one colour throughout.
std::string style_of(const std::string& strategy) { return describe_row(strategy).empty() ? "hue0" : strategy; }

/// What a call's time is divided by: cells of the chain, or rows of a model. 0 if the name does not say.
double work_of(const RowName& name) { return name.number("n") * (name.family == "chain" ? name.number("ops") : 1); }

std::string work_unit(const RowName& name) { return name.family == "chain" ? "cell" : "row"; }

bool is_steady(const RowRecord& row) { return !row.is_unsteady && Timing{row.call}.is_steady(); }

std::string bars(const std::string& caption, const Rows& rows) {
  double longest = 0;
  for (const RowRecord* row : rows) longest = std::max(longest, is_steady(*row) ? median(row->call) : 0);
  const bool compiled = std::ranges::any_of(rows, [](const RowRecord* row) { return !row->compile.empty(); });
  std::string table = fmt::format("<tr><th><th><th class='number'>call<th class='number'>spread{}",
                                  compiled ? "<th class='number'>compile" : "");
  for (const RowRecord* row : rows) {
    const std::optional<RowName> name = RowName::parse(row->name);
    const double time = median(row->call);
    const std::string bar =
        is_steady(*row) ? fmt::format("<div style='width:{:.1f}%'></div>", 100 * time / longest) : "unsteady";
    table += fmt::format("\n<tr><td{}>{}<td class='bar {}'>{}<td class='number'>{}<td class='number'>{}",
                         name ? " class='word'" : "", html(name ? name->strategy : row->name),
                         style_of(name ? name->strategy : ""), bar, duration(time),
                         row->call.size() > 1 ? fmt::format("{:.0f}%", 100 * spread(row->call)) : "");
    if (compiled) table += "<td class='number'>" + (row->compile.empty() ? "" : duration(median(row->compile)));
  }
  return fmt::format("<figure><figcaption>{}</figcaption><table>{}</table></figure>\n", html(caption), table);
}

std::string side_by_side(const Record& run) {
  Groups<const RowRecord*> functions;
  for (const RowRecord& row : run.rows) {
    functions[RowName::parse(row.name) ? function_of(row.name) : "Other benchmarks"].push_back(&row);
  }
  std::string page =
      "<h2>Strategies side by side</h2>\n<p>The median time of a call; shorter is better. The spread is the "
      "interquartile range of the samples over their median. An unsteady row is too noisy to compare.</p>\n";
  for (const auto& [function, rows] : functions) {
    Groups<const RowRecord*> cards;
    for (const RowRecord* row : rows) {
      const std::optional<RowName> name = RowName::parse(row->name);
      cards[name ? name->mode : function_of(row->name)].push_back(row);
    }
    page += fmt::format("<h3>{}</h3>\n<div class='cards'>\n", html(function));
    for (const auto& [caption, card] : cards) page += bars(caption, card);
    page += "</div>\n";
  }
  for (const Gap& gap : run.gaps) page += fmt::format("<p>No time for {}: {}</p>\n", html(gap.name), html(gap.cause));
  return page;
}

std::string sweep(const std::string& caption, const Rows& rows) {
  const std::string unit = "ns per " + work_unit(*RowName::parse(rows.front()->name));
  Groups<Point> strategies;
  std::set<double> sizes;
  std::set<double> times;
  for (const RowRecord* row : rows) {
    const RowName name = *RowName::parse(row->name);
    const double n = name.number("n");
    const auto at = [&](double fraction) { return 1e9 * quantile(row->call, fraction) / work_of(name); };
    strategies[name.strategy].push_back({n, at(0.5), at(0.25), at(0.75),
                                         fmt::format("{}, n = {:.0f}: {} {}{}", name.strategy, n, figure(at(0.5)), unit,
                                                     is_steady(*row) ? "" : ", unsteady")});
    sizes.insert(n);
    times.insert({at(0.25), at(0.75)});
  }

  Chart chart{caption + ": time against n", 270, logarithmic_axis(*sizes.begin(), *sizes.rbegin(), "n"),
              logarithmic_axis(*times.begin(), *times.rbegin(), unit)};
  if (sizes.size() == 1) chart.x.ticks = {{*sizes.begin(), fmt::format("{:.0f}", *sizes.begin())}};
  std::string legend;
  for (auto [strategy, points] : strategies) {
    std::ranges::sort(points, {}, &Point::x);
    chart.lines.push_back({style_of(strategy), points});
    legend += fmt::format("<span class='{}'>{}</span>", style_of(strategy), html(strategy));
  }
  return fmt::format("<figure><figcaption>{}</figcaption>{}<div class='legend'>{}</div></figure>\n", html(caption),
                     to_svg(chart), legend);
}

/// What the rows of one chart share: all but the strategy and n.
std::string series_of(const std::string& row) {
  const std::string function = function_of(row);
  const std::size_t begin = function.rfind(" · n:");
  const std::size_t end = std::min(function.find(" · ", begin + 1), function.size());
  return function.substr(0, begin) + function.substr(end) + " · " + RowName::parse(row)->mode;
}

bool is_count(double number) { return number >= 1 && number <= 0x1p64; }

std::string against_n(const Record& run) {
  Groups<const RowRecord*> series;
  for (const RowRecord& row : run.rows) {
    const std::optional<RowName> name = RowName::parse(row.name);
    if (name && is_count(name->number("n")) && is_count(work_of(*name))) series[series_of(row.name)].push_back(&row);
  }
  std::string cards;
  std::string at_one_size;
  for (const auto& [caption, rows] : series) {
    const auto differs = [first = function_of(rows.front()->name)](const RowRecord* row) {
      return function_of(row->name) != first;
    };
    if (std::ranges::any_of(rows, differs)) {
      cards += sweep(caption, rows);
    } else if (rows.front()->name.starts_with("chain/")) {
      at_one_size += sweep(caption, rows);
    }
  }
  // Without a sweep, the chain still shows how far each strategy is from the floor.
  if (cards.empty()) cards = at_one_size;
  if (cards.empty()) return "";
  return "<h2>Time per cell against n</h2>\n<p>Both axes are logarithmic, and the bands span the quartiles. The floor "
         "only loads and stores what the chain does.</p>\n<div class='cards'>\n" +
         cards + "</div>\n";
}

}  // namespace

std::string legend_section(const std::vector<Record>& runs) {
  std::set<std::string, std::less<>> words;
  for (const Record& run : runs) {
    for (const RowRecord& row : run.rows) {
      if (const auto name = RowName::parse(row.name)) words.insert({name->family, name->mode, name->strategy});
    }
  }
  std::string table;
  const auto add = [&](const LegendEntry& entry) {
    if (words.contains(entry.name))
      table += fmt::format("<tr><td class='word'>{}<td>{}\n", entry.name, entry.description);
  };
  std::ranges::for_each(kLegend, add);
  std::ranges::for_each(kModeLegend, add);
  if (table.empty()) return "";
  return fmt::format("<h2>Legend</h2>\n<p>{} {}</p>\n<table class='list'>\n{}</table>\n", kWhatFusionIs,
                     words.contains("model") ? kNotFusionAlone : "", table);
}

std::string run_sections(const Record& run) { return against_n(run) + side_by_side(run); }

}  // namespace vecfuse::bench::track

#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "bench/track/chart.hpp"
#include "bench/track/history.hpp"
#include "bench/track/page.hpp"
#include "bench/track/row_name.hpp"
#include "bench/track/text.hpp"

namespace vecfuse::bench::track {
namespace {

using Runs = std::vector<Record>;
using Names = std::vector<std::string>;

std::string machine_style(std::size_t machine) { return fmt::format("hue{}", machine % 6); }

const char* step_style(const Reading& reading) { return reading.step > 1 ? "slower" : "faster"; }

std::string caption_of(const Timeline& timeline) {
  const std::optional<RowName> name = RowName::parse(timeline.name);
  return (name ? name->mode + " · " + name->strategy : timeline.name) +
         (timeline.quantity == Quantity::Compile ? " · compile" : "");
}

Axis run_axis(const Names& names) {
  const auto last = static_cast<double>(names.size() - 1);
  Axis axis{-0.03 * last, 1.03 * last};
  const std::size_t gaps = std::min<std::size_t>(names.size() - 1, 3);
  Names labels;
  for (std::size_t tick = 0; tick <= gaps; ++tick) {
    const std::size_t run = (tick * (names.size() - 1) + gaps / 2) / gaps;
    axis.ticks.push_back({static_cast<double>(run), ""});
    labels.push_back(names[run]);
  }
  labels = tick_names(labels);
  for (std::size_t tick = 0; tick <= gaps; ++tick) axis.ticks[tick].label = labels[tick];
  return axis;
}

/// A machine's first series has the machine's colour, and any others have colours that no machine has.
Names styles_of(const Timeline& timeline, std::size_t machines) {
  Names styles;
  std::set<std::size_t> seen;
  std::size_t spare = machines;
  for (const Series& series : timeline.series) {
    styles.push_back(machine_style(seen.insert(series.machine).second ? series.machine : spare++));
  }
  return styles;
}

/// Empty if only their machines tell the series apart.
std::string legend_of(const Timeline& timeline, const Names& styles) {
  std::string legend;
  bool conditions_differ = false;
  for (std::size_t at = 0; at < styles.size(); ++at) {
    const std::string& condition = timeline.series[at].condition;
    conditions_differ |= condition != timeline.series.front().condition;
    const char* plain = timeline.quantity == Quantity::Compile ? "without start-up" : "no device";
    legend += fmt::format("<span class='{}'>{}</span>", styles[at], condition.empty() ? plain : html(condition));
  }
  return conditions_differ ? "<div class='legend'>" + legend + "</div>" : "";
}

std::string card(const History& history, std::size_t number, const Names& names, const Axis& runs) {
  const Timeline& timeline = history.timelines[number];
  Reading latest{};
  double low = INFINITY;
  double high = 0;
  for (const Series& series : timeline.series) {
    for (const Reading& reading : series.readings) {
      if (reading.run >= latest.run) latest = reading;
      low = std::min({low, reading.low, reading.time});
      high = std::max({high, reading.high, reading.time});
    }
  }
  // A flat row should look flat.
  const double middle = (low + high) / 2;
  low = std::min(low, 0.9 * middle);
  high = std::max(high, 1.1 * middle);
  const auto [unit_name, unit] = unit_for(high);

  Chart chart{timeline.name + " over the runs", 160, runs, linear_axis(low / unit, high / unit, unit_name)};
  const Names styles = styles_of(timeline, history.machines);
  for (std::size_t at = 0; at < styles.size(); ++at) {
    Line& line = chart.lines.emplace_back(Line{styles[at]});
    for (const Reading& reading : timeline.series[at].readings) {
      const auto x = static_cast<double>(reading.run);
      const std::string tip =
          fmt::format("{}: {} (measured {})", names[reading.run], duration(reading.time), duration(reading.measured));
      line.points.push_back({x, reading.time / unit, reading.low / unit, reading.high / unit, tip});
      if (reading.step != 1) chart.marks.push_back({x, percent(reading.step), step_style(reading)});
    }
  }
  return fmt::format("<figure id='row{}'><figcaption><span>{}{}</span>{}</figcaption>{}{}</figure>\n", number,
                     is_reference(timeline.name) ? "reference · " : "", duration(latest.time),
                     html(caption_of(timeline)), to_svg(chart), legend_of(timeline, styles));
}

std::string step_list(const History& history, const Names& names, double threshold) {
  std::vector<std::string> lines_of_run(names.size());
  for (std::size_t number = 0; number < history.timelines.size(); ++number) {
    const Timeline& timeline = history.timelines[number];
    for (const Series& series : timeline.series) {
      for (const Reading& reading : series.readings) {
        if (reading.step == 1) continue;
        lines_of_run[reading.run] += fmt::format(
            "<tr><td>{}<td><a href='#row{}'>{}</a>{}{}<td class='number {}'>{}\n", html(names[reading.run]), number,
            html(timeline.name), timeline.quantity == Quantity::Compile ? " compile" : "",
            &reading == &series.readings.back() ? " (one run so far)" : "", step_style(reading), percent(reading.step));
      }
    }
  }
  std::string lines;
  for (const std::string& of_run : lines_of_run) lines.insert(0, of_run);
  const std::string rule = fmt::format("by more than {:g}% and its noise", 100 * threshold);
  if (lines.empty()) return fmt::format("<h2>Steps</h2>\n<p>No row changes its level {}.</p>\n", rule);
  return fmt::format(
      "<h2>Steps</h2>\n<p>Where a row changes its level {}, the latest first.</p>\n"
      "<table class='list'><tr><th>first run<th>row<th class='number'>change\n{}</table>\n",
      rule, lines);
}

std::string run_list(const History& history, const Runs& runs, const Names& names) {
  std::string lines;
  std::string legend;
  for (std::size_t run = 0, machines = 0; run < runs.size(); ++run) {
    lines += fmt::format("<tr><td>{}<td>{}<td>{}\n", html(names[run]), date_of(runs[run]), html(setting_of(runs[run])));
    if (history.machines == 1 || history.machine_of_run[run] < machines) continue;
    legend += fmt::format("<span class='{}'>{}</span>", machine_style(machines++), html(setting_of(runs[run])));
  }
  return fmt::format(
      "<div class='legend'>{}</div>\n<details><summary>The runs</summary><table class='list'>\n{}"
      "</table></details>\n",
      legend, lines);
}

}  // namespace

std::string history_sections(const Runs& runs, double threshold) {
  const History history = trace(runs, threshold);
  const Names names = run_names(runs);
  const Axis axis = run_axis(names);
  std::string page = step_list(history, names, threshold);
  page +=
      "<h2>Each row over commits</h2>\n<p>The bands span the quartiles of the samples. Where the runs have reference "
      "rows, those are shown as measured and the others are corrected for the machine's drift.</p>\n";
  page += run_list(history, runs, names);

  Groups<std::string> functions;
  for (std::size_t number = 0; number < history.timelines.size(); ++number) {
    functions[function_of(history.timelines[number].name)].push_back(card(history, number, names, axis));
  }
  for (const auto& [function, cards] : functions) {
    page += fmt::format("<h3>{}</h3>\n<div class='cards'>\n{}</div>\n", html(function), fmt::join(cards, ""));
  }
  return page + fmt::format("<h1 class='latest'>The latest run: {}</h1>\n", html(names.back()));
}

}  // namespace vecfuse::bench::track

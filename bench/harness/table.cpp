#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>

#include "bench/harness/legend.hpp"
#include "bench/harness/report.hpp"

namespace vecfuse::bench {
namespace {

constexpr std::size_t kScreenWidth = 100;

using Words = std::vector<std::string>;

template <class T>
void add_once(std::vector<T>& list, const T& item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(item);
}

/// As lines that fit the screen.
std::string wrapped(const std::string& text) {
  Words lines;
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    if (!lines.empty() && lines.back().size() + word.size() < kScreenWidth) {
      lines.back() += " " + word;
    } else {
      lines.push_back(lines.empty() ? word : "  " + word);
    }
  }
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

/// Every ratio on the screen is this one, so that higher is always faster.
std::string speed_up(const Row& row, const Row* base) {
  if (base == nullptr) return "";
  if (!row.timing.is_steady() || !base->timing.is_steady()) return "?";
  return figure(median(base->timing.samples) / median(row.timing.samples)) + "x";
}

/// The rows of a benchmark, with a line for each strategy and a column for each mode.
class Grid {
 public:
  explicit Grid(const Standings& standings) {
    for (const Row& row : standings.rows) {
      const RowInfo& info = row.info;
      const std::string label = info.threads > 1 ? fmt::format("{}, {} threads", info.name, info.threads) : info.name;
      add_once(labels_, label);
      add_once(modes_, info.mode);
      lines_[label][info.mode] = &row;
    }
  }

  const Words& labels() const { return labels_; }
  const std::vector<Mode>& modes() const { return modes_; }

  /// Null if it did not run.
  const Row* find(const std::string& label, Mode mode) const {
    return lines_.contains(label) && lines_.at(label).contains(mode) ? lines_.at(label).at(mode) : nullptr;
  }

  /// `figures` gives a row's cells, as many for each row. A line ends with its rows' distinct remarks. Any `headings`
  /// go under each mode, and `over_last` above the last of them, since four modes leave no room for a long one.
  std::string lay_out(const std::function<Words(const Row&)>& figures,
                      const std::function<std::string(const Row&)>& remark, const Words& headings = {},
                      std::string_view over_last = "") const {
    Words lines{"", ""};
    lines.insert(lines.end(), labels_.begin(), labels_.end());
    for (const std::size_t width = widest(lines); std::string & line : lines) line.resize(width, ' ');
    for (const Mode mode : modes_) {
      const Words cells = column(mode, figures, headings);
      const std::size_t width = std::max(widest(cells), mode_name(mode).size()) + (modes_.size() > 3 ? 1 : 2);
      lines.front() +=
          fmt::format("{:^{}}{}", fmt::format("  {}", mode_name(mode)), width - over_last.size(), over_last);
      for (std::size_t i = 0; i < cells.size(); ++i) lines[i + 1] += fmt::format("{:>{}}", cells[i], width);
    }
    for (std::size_t i = 0; i < labels_.size(); ++i) {
      Words remarks;
      for (const auto& [mode, row] : lines_.at(labels_[i])) remarks.push_back(remark(*row));
      if (std::ranges::equal(remarks, Words(remarks.size(), remarks.front()))) remarks.resize(1);
      lines[i + 2] += fmt::format("  {}", fmt::join(remarks, " | "));
    }
    for (std::string& line : lines) line.erase(line.find_last_not_of(' ') + 1);
    std::erase(lines, "");
    return fmt::format("{}\n", fmt::join(lines, "\n"));
  }

 private:
  static std::size_t widest(const Words& words) { return std::ranges::max(words, {}, &std::string::size).size(); }

  /// The headings and each line's figures in one mode, aligned to the right.
  Words column(Mode mode, const std::function<Words(const Row&)>& figures, const Words& headings) const {
    std::vector<Words> lines{headings};
    for (const std::string& label : labels_) lines.push_back(find(label, mode) ? figures(*find(label, mode)) : Words());
    std::vector<Words> parts(std::ranges::max(lines, {}, &Words::size).size(), Words(lines.size()));
    for (std::size_t i = 0; i < lines.size(); ++i) {
      for (std::size_t part = 0; part < lines[i].size(); ++part) parts[part][i] = lines[i][part];
    }
    Words cells(lines.size());
    for (const Words& part : parts) {
      for (std::size_t i = 0; i < cells.size(); ++i) cells[i] += fmt::format(" {:>{}}", part[i], widest(part));
    }
    return cells;
  }

  Words labels_;
  std::vector<Mode> modes_;
  std::map<std::string, std::map<Mode, const Row*>> lines_;
};

std::string times(const Grid& grid) {
  const std::string base = std::ranges::count(grid.labels(), "arena") > 0 ? "arena" : grid.labels().front();
  const auto figures = [&](const Row& row) {
    return Words{(row.timing.is_steady() ? "" : "~") + figure(median(row.timing.samples)),
                 speed_up(row, grid.find(base, row.info.mode))};
  };
  return fmt::format("Time in µs/call, and speed-up over {}. In every ratio here, higher is faster.\n", base) +
         grid.lay_out(figures, [](const Row& row) { return std::string(describe_row(row.info.name)); });
}

std::string details(const Grid& grid, const Title& title) {
  const auto figures = [&](const Row& row) {
    const RowInfo& info = row.info;
    return Words{
        title.units > 0 ? figure(1e3 * median(row.timing.samples) / static_cast<double>(title.units)) : "-",
        fmt::format("{:.1f}%", 100 * spread(row.timing.samples)),
        info.compile_ms > 0 ? fmt::format("{}{}", info.paid_start_up ? "*" : "", figure(info.compile_ms)) : ""};
  };
  const Words headings{"ns/" + title.unit, "spread", "ms"};
  return grid.lay_out(figures, [](const Row& row) { return row.info.variant; }, headings, "compile");
}

std::string device_times(const Grid& grid) {
  std::string text;
  for (const std::string& label : grid.labels()) {
    Words parts;
    for (const Mode mode : grid.modes()) {
      const Row* row = grid.find(label, mode);
      if (row == nullptr || row->timing.kernel_samples.empty()) continue;
      parts.push_back(fmt::format("{} {} + {}", mode_name(mode), figure(median(row->timing.kernel_samples)),
                                  figure(median(row->timing.transfer_samples))));
    }
    if (!parts.empty())
      text += wrapped(fmt::format("{}, µs in kernels + transfers: {}", label, fmt::join(parts, ", ")));
  }
  return text;
}

std::string footnotes(const std::vector<Row>& rows) {
  std::string text;
  if (std::ranges::any_of(rows, [](const Row& row) { return row.info.paid_start_up; })) {
    text += "* first in this process, so it includes the compiler's start-up\n";
  }
  if (!std::ranges::all_of(rows, &Timing::is_steady, &Row::timing)) {
    text += "~ unsteady: too noisy to tell a time or a ratio; try a quieter machine, or a longer --min-time\n";
  }
  return text;
}

/// A sentence that leads with the gradient, if its ratio is known. Empty unless both strategies ran.
std::string compare_rows(const Grid& grid, std::string_view topic, const std::string& label, const std::string& base) {
  std::vector<std::pair<std::string_view, std::string>> ratios;
  for (const Mode mode : grid.modes()) {
    if (grid.find(label, mode) == nullptr || grid.find(base, mode) == nullptr) continue;
    ratios.emplace(mode == Mode::Gradient ? ratios.begin() : ratios.end(), mode_name(mode),
                   speed_up(*grid.find(label, mode), grid.find(base, mode)));
  }
  if (ratios.empty()) return "";
  const auto lead = std::ranges::find_if(ratios, [](const auto& ratio) { return ratio.second != "?"; });
  if (lead == ratios.end()) return wrapped(fmt::format("{}: too noisy to compare {} with {}.", topic, label, base));
  Words others;
  for (const auto& ratio : ratios) {
    if (&ratio != &*lead) others.push_back(fmt::format("{} {}", ratio.first, ratio.second));
  }
  return wrapped(fmt::format("{}: {} is {} as fast as {} for the {}{}.", topic, label, lead->second, base, lead->first,
                             others.empty() ? "" : fmt::format(" ({})", fmt::join(others, ", "))));
}

std::string conclusion(const Grid& grid, const Title& title) {
  const std::string plain(kJitPlainRow);
  const bool has_plain = std::ranges::count(grid.labels(), plain) > 0;
  std::string text = compare_rows(grid, "What fusion is worth", has_plain ? plain : "jit", "loops");
  if (text.empty()) {
    text = "This run cannot tell what fusion is worth: that takes both loops and jit, on one thread.\n";
  } else if (title.family == "model") {
    text += wrapped(std::string(kNotFusionAlone));
  }
  return text + compare_rows(grid, "Rewriting the data", "jit", plain) +
         compare_rows(grid, "SIMD without fusion", "loops", "arena") +
         compare_rows(grid, "Interpreted fusion", "fused", "arena") +
         compare_rows(grid, "Against code by hand", "jit", std::string(kHandSimdRow));
}

}  // namespace

std::string figure(double number) {
  const double decimals = number > 0 ? std::clamp(2 - std::floor(std::log10(number / kRoundsUp)), 0.0, 6.0) : 0;
  return fmt::format("{:.{}f}", number, static_cast<int>(decimals));
}

std::string to_preface(const std::vector<Standings>& all) {
  Words devices;
  Words terms{std::string(kWhatFusionIs)};
  for (const Standings& standings : all) {
    for (const auto& [info, objective, timing] : standings.rows) {
      const auto* mode = std::ranges::find(kModeLegend, mode_name(info.mode), &LegendEntry::name);
      if (mode != kModeLegend.end()) add_once(terms, fmt::format("{} is {}.", mode->name, mode->description));
      if (info.device.empty()) continue;
      add_once(devices, wrapped(fmt::format(
                            "OpenCL device: {}, in {}{}", info.device, to_string(info.precision),
                            timing.kernel_samples.empty() ? "; it has no clock for kernels and transfers" : "")));
    }
  }
  return fmt::format("{}{}", fmt::join(devices, ""), wrapped(fmt::format("{}", fmt::join(terms, " "))));
}

std::string to_table(const Standings& standings) {
  if (standings.rows.empty()) return "";
  const Grid grid(standings);
  return times(grid) + "\n" + details(grid, standings.title) + device_times(grid) + footnotes(standings.rows) + "\n" +
         conclusion(grid, standings.title);
}

}  // namespace vecfuse::bench

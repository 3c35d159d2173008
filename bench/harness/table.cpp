#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <optional>

#include "bench/harness/figure.hpp"
#include "bench/harness/report.hpp"
#include "bench/harness/settings.hpp"

namespace vecfuse::bench {
namespace {

/// Null if the row did not run.
const Timing* timing_of(const Standings& standings, Mode mode, std::string_view name) {
  for (const Row& row : standings.rows) {
    if (row.info.mode == mode && row.info.name == name) return &row.timing;
  }
  return nullptr;
}

/// Empty unless both ran.
std::string ratio(const Timing* above, const Timing* below, const char* unknown = "?") {
  if (above == nullptr || below == nullptr) return "";
  if (!above->is_steady() || !below->is_steady()) return unknown;
  return figure(median(above->samples) / median(below->samples)) + "x";
}

std::string figure_of(const std::vector<double>& samples) { return samples.empty() ? "" : figure(median(samples)); }

using Line = std::vector<std::string>;

Line header(const Standings& standings, Mode mode) {
  return {std::string(mode_name(mode)),
          "µs/call",
          "in kernels",
          "in transfers",
          "ns/" + standings.title.unit,
          "over arena",
          "to hand-simd",
          "spread",
          "compile ms ",
          ""};
}

Line cells(const Standings& standings, const Row& row) {
  const RowInfo& entry = row.info;
  const std::vector<double>& samples = row.timing.samples;
  const double time = median(samples);
  const auto units = static_cast<double>(standings.title.units);
  std::string remark = entry.threads > 1 ? fmt::format("{} threads", entry.threads) : entry.variant;
  if (!row.timing.is_steady()) remark += remark.empty() ? "unsteady" : ", unsteady";
  return {"  " + entry.name,
          figure(time),
          figure_of(row.timing.kernel_samples),
          figure_of(row.timing.transfer_samples),
          units > 0 ? figure(1e3 * time / units) : "",
          ratio(timing_of(standings, entry.mode, "arena"), &row.timing),
          ratio(&row.timing, timing_of(standings, entry.mode, kHandSimdRow)),
          fmt::format("{:.1f}%", 100 * spread(samples)),
          entry.compile_ms > 0 ? fmt::format("{:.2f}{}", entry.compile_ms, entry.paid_start_up ? '*' : ' ') : "",
          remark};
}

/// The first and the last column are words, and those between are numbers. A column that no row fills is left out.
std::string lay_out(const Line& line, const std::vector<bool>& filled) {
  std::string text = fmt::format("{:<14}", line.front());
  for (std::size_t column = 1; column + 1 < line.size(); ++column) {
    if (filled[column]) text += fmt::format("{:>13}", line[column]);
  }
  text += " " + line.back();
  text.erase(text.find_last_not_of(' ') + 1);
  return text + "\n";
}

std::string device_line(const Standings& standings) {
  const auto row = std::ranges::find_if(standings.rows, [](const Row& each) { return !each.info.device.empty(); });
  if (row == standings.rows.end()) return "";
  return fmt::format("OpenCL device: {}, in {}{}\n", row->info.device, to_string(row->info.precision),
                     row->timing.kernel_samples.empty() ? "; it has no clock for kernels and transfers" : "");
}

std::string deciding_ratios(const Standings& standings) {
  struct Pair {
    Mode mode;
    std::string_view slower;
    std::string_view faster;
  };
  constexpr std::array kPairs{Pair{Mode::Value, "arena", "jit"}, Pair{Mode::Value, "arena", "loops"},
                              Pair{Mode::Value, "arena", "fused"}, Pair{Mode::Gradient, "loops", "jit"}};
  std::string text;
  std::optional<Mode> last_mode;
  for (const auto& [mode, slower, faster] : kPairs) {
    const std::string factor =
        ratio(timing_of(standings, mode, slower), timing_of(standings, mode, faster), "cannot tell");
    if (factor.empty()) continue;
    text += mode == last_mode ? ", " : fmt::format("{}{}: ", last_mode ? "; " : "\n", mode_name(mode));
    text += fmt::format("{}/{} {}", slower, faster, factor);
    last_mode = mode;
  }
  return text.empty() ? text : text + "\n";
}

}  // namespace

std::string to_table(const Standings& standings) {
  std::vector<Line> lines;
  std::vector<bool> filled(header(standings, Mode::Value).size());
  for (const Row& row : standings.rows) {
    lines.push_back(cells(standings, row));
    for (std::size_t column = 0; column < filled.size(); ++column) {
      if (!lines.back()[column].empty()) filled[column] = true;
    }
  }

  std::string text;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const Mode mode = standings.rows[i].info.mode;
    if (i == 0 || mode != standings.rows[i - 1].info.mode) text += "\n" + lay_out(header(standings, mode), filled);
    text += lay_out(lines[i], filled);
  }
  if (std::ranges::any_of(standings.rows, [](const Row& row) { return row.info.paid_start_up; })) {
    text += "* first in this process, so it includes the compiler's start-up\n";
  }
  if (!std::ranges::all_of(standings.rows, &Timing::is_steady, &Row::timing)) {
    text += "unsteady: too noisy to tell a time or a ratio; try a quieter machine, or a longer --min-time\n";
  }
  return text + device_line(standings) + deciding_ratios(standings);
}

}  // namespace vecfuse::bench

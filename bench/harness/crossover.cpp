#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "bench/harness/report.hpp"
#include "bench/harness/settings.hpp"

namespace vecfuse::bench {
namespace {

/// Whole calls at one size, transfers included, since that is what a user waits for.
struct Duel {
  const Row* device = nullptr;
  const Row* host = nullptr;                     ///< The fastest strategy.
  Interval fastest_host = {INFINITY, INFINITY};  ///< Whichever that really is.

  void add(const Row& row) {
    if (is_device_row(row.info.name)) {
      device = &row;
      return;
    }
    if (host == nullptr || median(row.timing.samples) < median(host->timing.samples)) host = &row;
    const Interval range = row.timing.range();
    fastest_host = {std::min(fastest_host.low, range.low), std::min(fastest_host.high, range.high)};
  }

  bool device_wins() const { return device->timing.range().high < fastest_host.low; }
  bool device_loses() const { return device->timing.range().low > fastest_host.high; }
};

/// A win counts only if it holds at every larger size.
std::string outcome(const std::map<std::size_t, Duel>& duels) {
  std::optional<std::size_t> wins_from;
  bool has_won = false;
  std::vector<std::size_t> undecided;
  for (const auto& [n, duel] : duels) {
    wins_from = duel.device_wins() ? wins_from.value_or(n) : std::optional<std::size_t>();
    has_won = has_won || duel.device_wins();
    if (!duel.device_wins() && !duel.device_loses()) undecided.push_back(n);
  }
  const auto& [largest, last] = *duels.rbegin();
  std::vector<std::string> parts;
  if (wins_from) {
    parts.push_back(fmt::format("opencl wins from n = {}", *wins_from));
  } else if (undecided.empty()) {
    parts.emplace_back(has_won ? "opencl wins only at smaller sizes" : "opencl never wins");
  } else if (last.device_loses()) {
    parts.emplace_back("opencl loses at the largest size");
  }
  if (!undecided.empty()) {
    parts.push_back(fmt::format("cannot tell whether opencl wins at n = {}", fmt::join(undecided, ", ")));
  }
  if (last.device->timing.is_steady() && last.host->timing.is_steady()) {
    parts.push_back(fmt::format("at n = {} it takes {:.3g} times as long as {}", largest,
                                median(last.device->timing.samples) / median(last.host->timing.samples),
                                last.host->info.name));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

}  // namespace

std::string to_crossovers(const std::vector<Standings>& all) {
  std::map<std::pair<std::string, Mode>, std::map<std::size_t, Duel>> sweeps;
  for (const auto& [title, rows] : all) {
    // The device keeps every row, so `jit` is no match for it if the same is there without rewrites.
    const bool has_plain = std::ranges::any_of(rows, [](const Row& row) { return row.info.name == kJitPlainRow; });
    for (const Row& row : rows) {
      if (has_plain && row.info.name == to_string(Strategy::Jit)) continue;
      if (!is_hand_row(row.info.name)) sweeps[{title.series, row.info.mode}][title.n].add(row);
    }
  }
  std::string text;
  for (auto& [key, duels] : sweeps) {
    std::erase_if(duels, [](const auto& entry) { return !entry.second.device || !entry.second.host; });
    if (duels.size() > 1) text += fmt::format("{}, {}: {}\n", key.first, mode_name(key.second), outcome(duels));
  }
  return text.empty() ? text : "\n" + text;
}

}  // namespace vecfuse::bench

#include <fmt/format.h>

#include <map>
#include <optional>

#include "bench/hand/variants.hpp"
#include "bench/report.hpp"
#include "bench/settings.hpp"

namespace vecfuse::bench {
namespace {

/// Whole calls at one size, transfers included, since that is what a user waits for.
struct Duel {
  std::optional<double> device;
  std::optional<double> host;  ///< Of the fastest strategy.
  std::string host_name;

  void add(const Row& row) {
    const double time = median(row.timing.samples);
    if (is_device_row(row.entry.name)) {
      device = time;
    } else if (!host || time < *host) {
      host = time;
      host_name = row.entry.name;
    }
  }
};

/// A win counts only if it holds at every larger size.
std::string outcome(const std::map<std::size_t, Duel>& duels) {
  std::optional<std::size_t> wins_from;
  bool has_won = false;
  for (const auto& [n, duel] : duels) {
    const bool wins = *duel.device < *duel.host;
    wins_from = wins ? wins_from.value_or(n) : std::optional<std::size_t>();
    has_won = has_won || wins;
  }
  const auto& [largest, last] = *duels.rbegin();
  std::string verdict = has_won ? "wins only at smaller sizes" : "never wins";
  if (wins_from) verdict = fmt::format("wins from n = {}", *wins_from);
  return fmt::format("opencl {}; at n = {} it takes {:.3g} times as long as {}", verdict, largest,
                     *last.device / *last.host, last.host_name);
}

}  // namespace

std::string to_crossovers(const std::vector<Standings>& all) {
  std::map<std::pair<std::string, Mode>, std::map<std::size_t, Duel>> sweeps;
  for (const auto& [title, rows] : all) {
    for (const Row& row : rows) {
      if (!hand::is_hand_row(row.entry.name)) sweeps[{title.series, row.entry.mode}][title.n].add(row);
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

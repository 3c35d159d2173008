#include "bench/track/ab.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "bench/track/executable.hpp"
#include "bench/track/row_name.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::bench::track {
namespace {

/// The fresh pairs, in rounds, after which suspect rows are judged.
constexpr std::array<std::size_t, 3> kLooks{2, 4, 8};

std::string strategy_of(const std::string& row) { return RowName::parse(row).value_or(RowName{}).strategy; }

/// The dry run's one reading may have made a short compile look long enough to track.
bool is_too_short(const Finding& finding) {
  return finding.quantity == Quantity::Compile && std::max(finding.base, finding.next) < kLeastTrackedCompileSeconds;
}

/// A job of each side, and the times that they have in common.
class Duel {
 public:
  Duel(Job base, Job next) : jobs_{std::move(base), std::move(next)} {}

  void add(Finding& finding) { times_.push_back({&finding}); }
  bool is_open() const { return !times_.empty(); }

  /// The sides take turns to go first, so that a steady drift cancels.
  void run_pair(const std::array<const Side*, 2>& sides, std::size_t round, std::vector<Note>& notes) {
    for (const std::size_t side : {round % 2, 1 - round % 2}) {
      Record record;
      try {
        record = sides[side]->measure(jobs_[side]);
      } catch (const FailedCheck& failure) {
        if (side == 1) throw;
        notes.push_back(base_failure(failure.what()));
        return give_up();
      }
      for (Times& times : times_) {
        const RowRecord* row = record.find(times.finding->name);
        if (row == nullptr || row->samples(times.finding->quantity).empty()) {
          throw Error(Error::Kind::Data,
                      fmt::format("{} no longer gives the row {}", sides[side]->name, times.finding->name));
        }
        times.of_side[side].push_back(median(row->samples(times.finding->quantity)));
      }
    }
  }

  /// Judges the pairs so far, and goes on with only the strategies that have a suspect row.
  void look(double threshold, std::size_t tests, bool is_first) {
    std::set<std::string> suspects;
    for (const auto& [finding, of_side] : times_) {
      const Estimate ratio = paired_ratio(of_side[0], of_side[1]);
      finding->base = std::exp(level(of_side[0]).value);
      finding->next = std::exp(level(of_side[1]).value);
      finding->change = to_change(ratio, tests);
      finding->verdict = finding->is_reference ? Verdict::Reference : judge(finding->change, threshold);
      finding->fresh_pairs = is_first ? 0 : of_side[0].size();
      const bool confirmed = !is_first && finding->verdict == Verdict::Slower;
      if (!finding->is_reference && !is_too_short(*finding) && !confirmed && is_suspect(ratio, threshold)) {
        suspects.insert(strategy_of(finding->name));
      }
    }
    std::erase_if(times_, [&](const Times& times) { return !suspects.contains(strategy_of(times.finding->name)); });
    for (Job& job : jobs_) job = job.with_strategies({suspects.begin(), suspects.end()});
    // The pairs that raised the suspicion were picked for looking bad, so they must not confirm it.
    if (!is_first) return;
    for (Times& times : times_) times.of_side = {};
  }

 private:
  struct Times {
    Finding* finding;
    std::array<std::vector<double>, 2> of_side{};
  };

  /// Leaves the open findings unmeasured.
  void give_up() {
    for (const Times& times : times_) times.finding->base = 0;
    times_.clear();
  }

  /// Beyond the threshold, or so noisy that twice the threshold could be hiding.
  static bool is_suspect(const Estimate& ratio, double threshold) {
    const Change alone = to_change(ratio, 1);
    return alone.ratio > 1 + threshold || alone.interval->high > 1 + 2 * threshold;
  }

  std::array<Job, 2> jobs_;
  std::vector<Times> times_;
};

}  // namespace

Comparison ab(const Side& base, const Side& next, const Rules& rules, std::size_t rounds,
              const std::function<void(const std::string&)>& show) try {
  show("cross-checking");
  BaseFailures failures;
  DryRun of_next;
  for (const Job& job : next.jobs) of_next.add(next, job);
  const DryRun of_base = dry_run_what_works(base, failures);
  Comparison comparison = line_up(of_base.all_rows(base), of_next.all_rows(next), rules, std::move(failures));

  std::map<std::pair<std::size_t, std::size_t>, Duel> duels;
  for (Finding& finding : comparison.findings) {
    const std::pair jobs{of_base.job_with(finding.name), of_next.job_with(finding.name)};
    duels.try_emplace(jobs, of_base.jobs[jobs.first], of_next.jobs[jobs.second]).first->second.add(finding);
  }
  const auto run_rounds = [&](std::size_t from, std::size_t to, bool is_first) {
    // Each round visits every job, so that a burst of noise spoils few pairs of any one.
    for (std::size_t round = from; round < to && !duels.empty(); ++round) {
      show(fmt::format("{}, round {} of {}", is_first ? "timing" : "timing suspect rows again", round + 1, to));
      for (auto& [jobs, duel] : duels) {
        if (duel.is_open()) duel.run_pair({&base, &next}, round, comparison.notes);
      }
    }
    // Each look is one more chance of a false alarm.
    const std::size_t tests = comparison.tests() * (is_first ? 1 : kLooks.size());
    for (auto& [jobs, duel] : duels) duel.look(rules.threshold, tests, is_first);
    std::erase_if(duels, [](const auto& entry) { return !entry.second.is_open(); });
  };
  run_rounds(0, rounds, true);
  std::size_t done = 0;
  for (const std::size_t look : kLooks) {
    run_rounds(done, look * rounds, false);
    done = look * rounds;
  }
  std::erase_if(comparison.findings, [](const Finding& each) { return each.base == 0 || is_too_short(each); });
  return comparison;
} catch (const FailedCheck& failure) {
  return {.base = base.name,
          .next = next.name,
          .threshold = rules.threshold,
          .failures = {{"A cross-check failed", failure.what()}}};
}

}  // namespace vecfuse::bench::track

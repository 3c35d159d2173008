#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/track/comparison.hpp"
#include "bench/track/row_name.hpp"

namespace vecfuse::bench::track {
namespace {

/// With fewer, an interval that allows for many rows can be too wide to show a doubling.
constexpr std::size_t kEnoughSamples = 5;

/// The samples behind a finding.
struct Evidence {
  Finding* finding;
  const std::vector<double>* base;
  const std::vector<double>* next;
  double drift = 1;
  Estimate ratio{};  ///< Corrected for the drift.

  bool is_scant() const { return ratio.freedom > 0 && std::min(base->size(), next->size()) < kEnoughSamples; }
};

/// The verdict that two ratios agree on.
Verdict judge_both(double one, double other, double threshold) {
  const Verdict verdict = judge({one}, threshold);
  return verdict == judge({other}, threshold) ? verdict : Verdict::Same;
}

/// One reading of a compile need not follow the machine's drift, so it must cross the bar as measured too.
void judge_lone_compile(Finding& finding, double threshold) {
  const double bar = std::max(threshold, kLoneCompileThreshold);
  if (judge_both(finding.change.ratio, finding.next / finding.base, bar) != Verdict::Same) return;
  if (finding.verdict != Verdict::Same) finding.verdict = Verdict::Unsure;
}

/// Where the interval leaves it open, a change counts if every new time is beyond the threshold from every base time.
/// A few times may agree by luck, so the change must also stand out from the noise of the noisier rows.
void judge_scant(const std::vector<Evidence>& rows, double threshold) {
  if (rows.empty()) return;
  std::vector<double> variances;
  variances.reserve(rows.size());
  for (const Evidence& row : rows) variances.push_back(row.ratio.variance);
  const double of_noisier_rows = quantile(variances, 0.9);

  for (const auto& [finding, base, next, drift, ratio] : rows) {
    if (finding->verdict == Verdict::Slower || finding->verdict == Verdict::Faster) continue;
    const Verdict verdict = judge_both(std::ranges::min(*next) / std::ranges::max(*base) / drift,
                                       std::ranges::max(*next) / std::ranges::min(*base) / drift, threshold);
    const double t = critical_t(kFamilyError, static_cast<double>(base->size() + next->size() - 2));
    const double margin = t * std::sqrt(std::max(ratio.variance, of_noisier_rows));
    if (verdict == Verdict::Same || std::abs(ratio.value) <= margin) continue;
    finding->verdict = verdict;
    finding->by_threshold = true;
    finding->change.interval.reset();
  }
}

void note_method(Comparison& comparison, const Drift& host, const Drift& device) {
  for (const Drift* drift : {&host, &device}) {
    if (drift->rows == 0) continue;
    comparison.notes.push_back({fmt::format("Ratios are corrected for the {}'s drift of {:+.1f}%, from {} reference {}",
                                            drift == &host ? "machine" : "device", 100 * std::expm1(drift->ratio.value),
                                            drift->rows, drift->rows == 1 ? "row" : "rows")});
  }
  if (host.rows + device.rows == 0) comparison.notes.push_back({"There are no reference rows to correct for drift"});

  if (std::ranges::any_of(comparison.findings, &Finding::by_threshold)) {
    comparison.notes.push_back(
        {"Where the times are too few for an interval to decide, a row is judged by the "
         "threshold, which all of its times must cross; 5 repetitions would do better"});
  }
  const auto has_single = [&](Quantity quantity) {
    return std::ranges::any_of(comparison.findings, [&](const Finding& finding) {
      return finding.quantity == quantity && !finding.is_reference && !finding.change.interval && !finding.by_threshold;
    });
  };
  if (has_single(Quantity::Call)) {
    comparison.notes.push_back({"A row with a single time has no interval, and is judged by the threshold alone"});
  }
  if (has_single(Quantity::Compile)) {
    comparison.notes.push_back(
        {fmt::format("A single compile time is judged by a threshold alone, of {:g}%; a suite takes samples of it",
                     100 * std::max(comparison.threshold, kLoneCompileThreshold))});
  }
}

}  // namespace

Drift drift_between(const Record& base, const Record& next, bool on_device) {
  const RowIndex base_rows(base);
  std::vector<Estimate> ratios;
  for (const RowRecord& row : next.rows) {
    if (row.device.empty() == on_device || !is_reference(row.name)) continue;
    const RowRecord* before = base_rows.find(row.name);
    if (before != nullptr) ratios.push_back(ratio_of(level(before->call), level(row.call)));
  }
  return ratios.empty() ? Drift{} : Drift{common_ratio(ratios), ratios.size()};
}

Comparison compare(const Record& base, const Record& next, const Rules& rules) {
  Comparison comparison = line_up(base, next, rules);
  const std::size_t tests = comparison.tests();
  const bool has_references = tests < comparison.findings.size();
  const Drift host = has_references ? drift_between(base, next, false) : Drift{};
  const Drift device = has_references ? drift_between(base, next, true) : Drift{};

  const RowIndex base_rows(base);
  const RowIndex next_rows(next);
  std::vector<Evidence> scant;
  for (Finding& finding : comparison.findings) {
    const RowRecord& row = *next_rows.find(finding.name);
    Evidence evidence{&finding, &base_rows.find(finding.name)->samples(finding.quantity),
                      &row.samples(finding.quantity)};
    const Estimate before = level(*evidence.base);
    const Estimate after = level(*evidence.next);
    finding.base = std::exp(before.value);
    finding.next = std::exp(after.value);
    evidence.ratio = ratio_of(before, after);
    if (finding.is_reference) {
      finding.change = to_change(evidence.ratio, tests);
      finding.verdict = Verdict::Reference;
      continue;
    }
    const Estimate& drift = (row.runs_on_device(finding.quantity) ? device : host).ratio;
    evidence.drift = std::exp(drift.value);
    evidence.ratio.value -= drift.value;
    evidence.ratio.variance += drift.variance;
    finding.change = to_change(evidence.ratio, tests);
    finding.verdict = judge(finding.change, rules.threshold);
    if (finding.quantity == Quantity::Compile && !finding.change.interval) judge_lone_compile(finding, rules.threshold);
    if (evidence.is_scant()) scant.push_back(evidence);
  }
  judge_scant(scant, rules.threshold);
  note_method(comparison, host, device);
  return comparison;
}

}  // namespace vecfuse::bench::track

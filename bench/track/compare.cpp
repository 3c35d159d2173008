#include "bench/track/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/track/drift.hpp"

namespace vecfuse::bench::track {
namespace {

void note_method(Comparison& comparison, const Drift& host, const Drift& device) {
  for (const Drift* drift : {&host, &device}) {
    if (drift->rows == 0) continue;
    comparison.notes.push_back({fmt::format("Ratios are corrected for the {}'s drift of {:+.1f}%, from {} reference {}",
                                            drift == &host ? "machine" : "device", 100 * std::expm1(drift->ratio.value),
                                            drift->rows, drift->rows == 1 ? "row" : "rows")});
  }
  if (host.rows + device.rows == 0) comparison.notes.push_back({"There are no reference rows to correct for drift"});

  const auto has_single = [&](Quantity quantity) {
    return std::ranges::any_of(comparison.findings, [&](const Finding& finding) {
      return finding.quantity == quantity && !finding.is_reference && !finding.change.interval;
    });
  };
  if (has_single(Quantity::Call)) {
    comparison.notes.push_back({"A row with a single time has no interval, and is judged by the threshold alone"});
  }
  if (has_single(Quantity::Compile)) {
    comparison.notes.push_back(
        {fmt::format("A single compile time is judged by a threshold alone, of {:g}%; a suite takes samples of it",
                     100 * std::max(comparison.threshold, lone_compile_threshold))});
  }
}

}  // namespace

Comparison compare(const Record& base, const Record& next, const Rules& rules) {
  Comparison comparison = line_up(base, next, rules);
  const std::size_t tests = comparison.tests();
  const bool has_references = tests < comparison.findings.size();
  const Drift host = has_references ? drift_between(base, next, false) : Drift{};
  const Drift device = has_references ? drift_between(base, next, true) : Drift{};

  const RowIndex base_rows(base);
  const RowIndex next_rows(next);
  for (Finding& finding : comparison.findings) {
    const RowRecord& row = *next_rows.find(finding.name);
    const Estimate before = level(base_rows.find(finding.name)->samples(finding.quantity));
    const Estimate after = level(row.samples(finding.quantity));
    finding.base = std::exp(before.value);
    finding.next = std::exp(after.value);
    Estimate ratio = ratio_of(before, after);
    if (!finding.is_reference) {
      const Estimate& drift = (runs_on_device(row, finding.quantity) ? device : host).ratio;
      ratio.value -= drift.value;
      ratio.variance += drift.variance;
    }
    finding.change = to_change(ratio, tests);
    finding.verdict = finding.is_reference ? Verdict::Reference : judge(finding.change, rules.threshold);
    const bool lone_compile = finding.quantity == Quantity::Compile && !finding.change.interval;
    if (lone_compile && !finding.is_reference && judge(finding.change, lone_compile_threshold) == Verdict::Same) {
      finding.verdict = finding.verdict == Verdict::Slower ? Verdict::Unsure : Verdict::Same;
    }
  }
  note_method(comparison, host, device);
  return comparison;
}

}  // namespace vecfuse::bench::track

#include "bench/track/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/timing.hpp"
#include "bench/track/row_name.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::bench::track {
namespace {

/// Empty unless both are known, and differ.
std::string difference(std::string_view what, const std::string& base, const std::string& next) {
  return base.empty() || next.empty() || base == next ? "" : fmt::format("{}: {} against {}", what, base, next);
}

std::string device_mismatch(const Record& base, const Record& next) {
  for (const RowRecord& row : next.rows) {
    const RowRecord* before = base.find(row.name);
    std::string cause = before ? difference("another device", before->device, row.device) : "";
    if (!cause.empty()) return cause;
  }
  return "";
}

void note_contexts(Comparison& comparison, const Record& base, const Record& next, const Rules& rules) {
  for (const std::string& cause : {mismatch(base.context, next.context), device_mismatch(base, next)}) {
    if (cause.empty()) continue;
    if (!rules.force) {
      throw Error(Error::Kind::Usage,
                  fmt::format("{} and {} do not compare; {} (--force goes on)", base.origin, next.origin, cause));
    }
    comparison.notes.push_back({"Compared only because of --force", cause});
  }
  for (const std::string& cause : {difference("build type", base.context.build_type, next.context.build_type),
                                   difference("compiler", base.context.compiler, next.context.compiler),
                                   difference("LLVM", base.context.llvm, next.context.llvm)}) {
    if (!cause.empty()) comparison.notes.push_back({"The builds differ", cause});
  }
}

bool compiles_long_enough(const RowRecord& base, const RowRecord& next) {
  return !base.compile.empty() && !next.compile.empty() &&
         std::max(median(base.compile), median(next.compile)) >= least_tracked_compile_seconds;
}

/// By more than single precision explains.
bool computes_something_else(const RowRecord& base, const RowRecord& next) {
  return base.objective && next.objective &&
         std::abs(*base.objective - *next.objective) > 1e-4 * std::max(1.0, std::abs(*base.objective));
}

void match_rows(Comparison& comparison, const Record& base, const Record& next) {
  std::vector<std::string> changed;
  for (const RowRecord& row : next.rows) {
    const RowRecord* before = base.find(row.name);
    if (before == nullptr) continue;
    comparison.findings.push_back({row.name, Quantity::Call, is_reference(row.name)});
    if (compiles_long_enough(*before, row)) {
      comparison.findings.push_back({row.name, Quantity::Compile, is_reference(row.name)});
    }
    if (computes_something_else(*before, row)) changed.push_back(row.name);
  }
  if (!changed.empty()) {
    comparison.notes.push_back(
        {fmt::format("The objective has changed in {} of the rows, first in", changed.size()), changed.front()});
  }
  // Where there is nothing else, the reference rows are what the user came to compare.
  if (comparison.tests() > 0) return;
  for (Finding& finding : comparison.findings) finding.is_reference = false;
}

std::vector<std::string> only_in(const Record& record, const Record& other) {
  std::vector<std::string> names;
  for (const RowRecord& row : record.rows) {
    if (!other.find(row.name) && std::ranges::count(other.gaps, row.name, &Gap::name) == 0) names.push_back(row.name);
  }
  return names;
}

void note_gaps(Comparison& comparison, const Record& base, const Record& next) {
  for (const Gap& gap : base.gaps) comparison.notes.push_back({"No time in the base", gap.name + ": " + gap.cause});
  for (const Gap& gap : next.gaps) {
    (gap.failed ? comparison.failures : comparison.notes)
        .push_back({gap.failed ? "A benchmark failed" : "No time in the new run", gap.name + ": " + gap.cause});
  }
}

std::string describe(const Record& record) {
  const std::string& revision = record.context.revision;
  return revision.empty() ? record.origin : fmt::format("{} ({})", record.origin, revision);
}

}  // namespace

Verdict judge(const Change& change, double threshold) {
  // So that rounding does not push a change of exactly the threshold over it.
  const double bound = 1 + threshold + 1e-9;
  const std::optional<Interval>& interval = change.interval;
  if (change.ratio > bound) return !interval || interval->low > 1 ? Verdict::Slower : Verdict::Unsure;
  return change.ratio < 1 / bound && (!interval || interval->high < 1) ? Verdict::Faster : Verdict::Same;
}

std::size_t Comparison::count(Verdict verdict) const {
  return static_cast<std::size_t>(std::ranges::count(findings, verdict, &Finding::verdict));
}

std::size_t Comparison::tests() const {
  return static_cast<std::size_t>(std::ranges::count(findings, false, &Finding::is_reference));
}

std::string mismatch(const Context& base, const Context& next) {
  // Google Benchmark does not name the CPU, and its clock rate is that of the moment.
  const bool named = !base.cpu.empty() && !next.cpu.empty();
  for (const std::string& cause :
       {difference("another kind of build", base.optimisation, next.optimisation),
        difference("other sanitizers", base.sanitizers, next.sanitizers), difference("another CPU", base.cpu, next.cpu),
        difference("another CPU, by its caches", base.caches, next.caches),
        named ? "" : difference("another CPU, by its cores", base.cores, next.cores)}) {
    if (!cause.empty()) return cause;
  }
  return "";
}

Comparison line_up(const Record& base, const Record& next, const Rules& rules, std::vector<Note> notes) {
  Comparison comparison{.base = describe(base),
                        .next = describe(next),
                        .threshold = rules.threshold,
                        .added = only_in(next, base),
                        .missing = only_in(base, next),
                        .notes = std::move(notes)};
  note_gaps(comparison, base, next);
  const std::string why = comparison.notes.empty() ? "" : "; " + comparison.notes.front().detail;
  match_rows(comparison, base, next);
  if (comparison.findings.empty() && comparison.failures.empty()) {
    throw Error(Error::Kind::Data, fmt::format("{} and {} have no row in common{}", base.origin, next.origin, why));
  }
  note_contexts(comparison, base, next, rules);
  return comparison;
}

}  // namespace vecfuse::bench::track

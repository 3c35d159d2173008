#include "bench/track/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "bench/track/row_name.hpp"
#include "bench/track/text.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::bench::track {
namespace {

/// Empty unless both are known, and differ.
std::string difference(std::string_view what, const std::string& base, const std::string& next) {
  return base.empty() || next.empty() || base == next ? "" : fmt::format("{}: {} against {}", what, base, next);
}

std::string device_mismatch(const Record& base, const Record& next) {
  const RowIndex base_rows(base);
  for (const RowRecord& row : next.rows) {
    const RowRecord* before = base_rows.find(row.name);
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
         std::max(median(base.compile), median(next.compile)) >= kLeastTrackedCompileSeconds;
}

/// By more than single precision explains.
bool computes_something_else(const RowRecord& base, const RowRecord& next) {
  return base.objective && next.objective &&
         std::abs(*base.objective - *next.objective) > 1e-4 * std::max(1.0, std::abs(*base.objective));
}

bool differ_in_start_up(const RowRecord& base, const RowRecord& next) {
  return base.compile_includes_start_up && next.compile_includes_start_up &&
         *base.compile_includes_start_up != *next.compile_includes_start_up;
}

/// Empty if it has only reference rows.
std::string first_own_row(const Record& record) {
  for (const RowRecord& row : record.rows) {
    if (!is_reference(row.name)) return row.name;
  }
  for (const Gap& gap : record.gaps) {
    if (!is_reference(gap.name)) return gap.name;
  }
  return "";
}

void match_rows(Comparison& comparison, const Record& base, const Record& next) {
  // Where there is nothing else, the reference rows are what the user came to compare.
  const bool judges_all = first_own_row(base).empty() && first_own_row(next).empty();
  const RowIndex base_rows(base);
  std::vector<std::string> changed;
  for (const RowRecord& row : next.rows) {
    const RowRecord* before = base_rows.find(row.name);
    if (before == nullptr) continue;
    const bool reference = !judges_all && is_reference(row.name);
    comparison.findings.push_back({row.name, Quantity::Call, reference});
    if (computes_something_else(*before, row)) changed.push_back(row.name);
    if (!compiles_long_enough(*before, row)) continue;
    if (differ_in_start_up(*before, row)) {
      comparison.notes.push_back(
          {"A compile time is not compared, since only one side's includes the compiler's start-up", row.name});
    } else {
      comparison.findings.push_back({row.name, Quantity::Compile, reference});
    }
  }
  if (!changed.empty()) {
    comparison.notes.push_back(
        {fmt::format("The objective has changed in {} of the rows, first in", changed.size()), changed.front()});
  }
}

std::vector<std::string> only_in(const Record& record, const Record& other) {
  std::set<std::string_view> shared;
  for (const RowRecord& row : other.rows) shared.insert(row.name);
  for (const Gap& gap : other.gaps) shared.insert(gap.name);
  std::vector<std::string> names;
  for (const RowRecord& row : record.rows) {
    if (!shared.contains(row.name)) names.push_back(row.name);
  }
  return names;
}

void note_gaps(Comparison& comparison, const Record& base, const Record& next) {
  std::set<std::string_view> failed_before;
  for (const Gap& gap : base.gaps) {
    if (gap.failed) failed_before.insert(gap.name);
    comparison.notes.push_back(
        {gap.failed ? "A benchmark failed in the base" : "No time in the base", gap.name + ": " + gap.cause});
  }
  for (const Gap& gap : next.gaps) {
    const std::string detail = gap.name + ": " + gap.cause;
    if (!gap.failed) {
      comparison.notes.push_back({"No time in the new run", detail});
    } else if (failed_before.contains(gap.name) && !RowName::parse(gap.name)) {
      // An error is how older versions of Google Benchmark skip. In a row of ours it is always a wrong result.
      comparison.notes.push_back({"A benchmark fails as it did in the base", detail});
    } else {
      comparison.failures.push_back({"A benchmark failed", detail});
    }
  }
}

bool mends_a_failure(const Record& base, const Record& next) {
  const RowIndex next_rows(next);
  return std::ranges::any_of(base.gaps, [&](const Gap& gap) { return gap.failed && next_rows.find(gap.name); });
}

/// A row of each side shows what has changed in the names.
[[noreturn]] void refuse_strangers(const Comparison& comparison, const Record& base, const Record& next) {
  std::string text = fmt::format("{} and {} have no row in common", base.origin, next.origin);
  if (!comparison.findings.empty()) text += " but reference rows";
  if (!comparison.notes.empty()) text += "; " + comparison.notes.front().detail;
  for (const Record* side : {&base, &next}) {
    std::string name = first_own_row(*side);
    if (name.empty() && comparison.findings.empty() && !side->rows.empty()) name = side->rows.front().name;
    if (!name.empty()) text += fmt::format("; {} has {}", side->origin, name);
  }
  throw Error(Error::Kind::Data, printable(text));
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
  if (change.ratio < 1 / bound) return !interval || interval->high < 1 ? Verdict::Faster : Verdict::Unsure;
  const bool is_vague = interval && std::max(interval->high, 1 / interval->low) > bound + 4 * threshold;
  return is_vague ? Verdict::Unsure : Verdict::Same;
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

Comparison line_up(const Record& base, const Record& next, const Rules& rules, BaseFailures failures) {
  Comparison comparison{.base = describe(base),
                        .next = describe(next),
                        .threshold = rules.threshold,
                        .added = only_in(next, base),
                        .missing = only_in(base, next),
                        .notes = std::move(failures.notes)};
  note_gaps(comparison, base, next);
  match_rows(comparison, base, next);
  // A change that mends a failure must be able to pass, even if that leaves nothing to compare.
  if (comparison.tests() == 0 && comparison.failures.empty() && !failures.failed_check &&
      !mends_a_failure(base, next)) {
    refuse_strangers(comparison, base, next);
  }
  note_contexts(comparison, base, next, rules);
  return comparison;
}

}  // namespace vecfuse::bench::track

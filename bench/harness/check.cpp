#include "bench/harness/check.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <set>

#include "bench/harness/settings.hpp"

namespace vecfuse::bench {
namespace {

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

enum class Kind { Value, Gradient, Jvp, SlopeDifference, Hvp, HvpDifference };

const char* kind_name(Kind kind) {
  constexpr std::array kNames{"value",
                              "gradient",
                              "jvp against gradient.direction",
                              "slope against finite difference",
                              "hvp",
                              "hvp against finite difference"};
  return kNames.at(static_cast<std::size_t>(kind));
}

struct Comparison {
  Kind kind;
  double found;
  Expected expected;
  std::optional<std::size_t> entry;

  double difference() const { return std::abs(found - expected.value); }

  /// The share of the tolerance that is used. Above 1 is a failure, as is anything that is not finite.
  double severity() const {
    if (!std::isfinite(difference())) return INFINITY;
    return difference() == 0 ? 0 : difference() / expected.tolerance;
  }
  bool failed() const { return !(severity() <= 1); }
};

/// A finite difference's bound covers its own error. The row that it is compared with has its tolerance as well.
Expected widened(Expected difference, Expected exact) {
  return {difference.value, difference.tolerance + exact.tolerance};
}

template <class ExpectedAt>
void compare_entries(Kind kind, std::span<const double> found, ExpectedAt expected_at, std::vector<Comparison>& into) {
  std::optional<Comparison> worst;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const Comparison comparison{kind, found[i], expected_at(i), i};
    if (!worst || comparison.severity() > worst->severity()) worst = comparison;
  }
  if (worst) into.push_back(*worst);
}

std::vector<Comparison> compare(Mode mode, const Result& result, const CallArguments& call,
                                const Reference& reference) {
  std::vector<Comparison> made;
  const Expected slope_difference = widened(reference.slope_difference, reference.slope);
  if (mode != Mode::Hvp) made.push_back({Kind::Value, result.value, reference.value});
  if (mode == Mode::Gradient) {
    compare_entries(Kind::Gradient, call.out, [&](std::size_t i) { return reference.gradient[i]; }, made);
    double slope = 0;
    for (std::size_t i = 0; i < call.out.size(); ++i) slope += call.out[i] * call.direction[i];
    made.push_back({Kind::SlopeDifference, slope, slope_difference});
  } else if (mode == Mode::Jvp) {
    made.push_back({Kind::Jvp, result.slope, reference.slope});
    made.push_back({Kind::SlopeDifference, result.slope, slope_difference});
  } else if (mode == Mode::Hvp) {
    const auto difference_at = [&](std::size_t i) { return widened(reference.hvp_difference[i], reference.hvp[i]); };
    compare_entries(Kind::Hvp, call.out, [&](std::size_t i) { return reference.hvp[i]; }, made);
    compare_entries(Kind::HvpDifference, call.out, difference_at, made);
  }
  return made;
}

std::string describe_failure(const std::string& row, const Comparison& comparison) {
  const std::string place = comparison.entry ? fmt::format(", entry {}", *comparison.entry) : "";
  const std::string found = fmt::format("{}: {}{}: got {}", row, kind_name(comparison.kind), place, comparison.found);
  if (!std::isfinite(comparison.expected.value)) {
    return fmt::format("{}, and the reference is not finite either ({})", found, comparison.expected.value);
  }
  return fmt::format("{}, expected {} within {:.1e}", found, comparison.expected.value, comparison.expected.tolerance);
}

/// Whether the finite difference that a mode is compared with would show an error of 1%. On a jump or at the edge of a
/// domain there is none, and a huge objective drowns it in rounding.
bool has_finite_difference(Mode mode, const CallArguments& call, const Reference& reference) {
  double size = 1;
  if (mode == Mode::Hvp) {
    for (const Expected& entry : reference.hvp) size = std::max(size, std::abs(entry.value));
    return std::ranges::equal(reference.hvp_difference, reference.hvp, [&](Expected difference, Expected exact) {
      return widened(difference, exact).tolerance <= 0.01 * size;
    });
  }
  if (mode == Mode::Value) return true;
  if (reference.gradient.empty()) size += std::abs(reference.slope.value);
  for (std::size_t i = 0; i < reference.gradient.size(); ++i)
    size += std::abs(reference.gradient[i].value * call.direction[i]);
  return widened(reference.slope_difference, reference.slope).tolerance <= 0.01 * size;
}

/// Keeps the worst comparison of each kind, and the first failure of each row.
class Findings {
 public:
  void add(const RowInfo& entry, const Comparison& comparison) {
    const std::string row = fmt::format("{}/{}", mode_name(entry.mode), entry.name);
    Worst& worst = worst_.try_emplace(comparison.kind, Worst{row, comparison}).first->second;
    if (comparison.severity() > worst.comparison.severity()) worst = {row, comparison};
    if (comparison.failed() && failed_rows_.insert(row).second) failures_.push_back(describe_failure(row, comparison));
  }

  bool has(Kind kind) const { return worst_.contains(kind); }
  const std::vector<std::string>& failures() const { return failures_; }

  std::string table() const {
    std::string text = fmt::format("  {:<32}{:>11}{:>10}  {}\n", "largest differences", "difference", "allowed", "row");
    for (const auto& [kind, worst] : worst_) {
      text += fmt::format("  {:<32}{:>11.1e}{:>10.1e}  {}\n", kind_name(kind), worst.comparison.difference(),
                          worst.comparison.expected.tolerance, worst.row);
    }
    return worst_.empty() ? "" : text;
  }

 private:
  struct Worst {
    std::string row;
    Comparison comparison;
  };
  std::map<Kind, Worst> worst_;
  std::set<std::string> failed_rows_;
  std::vector<std::string> failures_;
};

}  // namespace

Verdict cross_check(Benchmark& benchmark) {
  Verdict verdict{.objectives = std::vector(benchmark.implementations.size(), kNotANumber)};
  Findings findings;
  double objective = 0;
  bool compared = false;
  std::set<std::string_view> unchecked_modes;
  for (const std::size_t point : std::set<std::size_t>{0, benchmark.inputs.pool() - 1}) {
    const CallArguments call = benchmark.inputs.at(point);
    std::map<Precision, Reference> references;
    references[Precision::F64] = benchmark.reference(call, Precision::F64);
    if (point == 0) objective = references[Precision::F64].value.value;
    for (std::size_t row = 0; row < benchmark.implementations.size(); ++row) {
      const auto& [entry, function, device_time] = benchmark.implementations[row];
      if (!entry.has_results) continue;
      if (!references.contains(entry.precision))
        references[entry.precision] = benchmark.reference(call, entry.precision);
      const Reference& reference = references[entry.precision];
      // Or an entry that this row fails to write would pass with what the last row left there.
      std::ranges::fill(call.out, kNotANumber);
      const Result result = function(call);
      for (const Comparison& comparison : compare(entry.mode, result, call, reference)) findings.add(entry, comparison);
      compared = compared || entry.mode != Mode::Value || entry.name != benchmark.reference_name;
      if (!has_finite_difference(entry.mode, call, references[Precision::F64]))
        unchecked_modes.insert(mode_name(entry.mode));
      if (point == 0) verdict.objectives[row] = entry.mode == Mode::Hvp ? objective : result.value;
    }
  }
  verdict.failures = findings.failures();
  if (!std::isfinite(objective)) {
    verdict.failures = {fmt::format("the objective is {} at this point, so nothing can be compared", objective)};
  }
  verdict.is_complete = compared && unchecked_modes.empty();
  std::string outcome = compared ? "passed" : "had no row to check";
  if (!unchecked_modes.empty()) {
    outcome = fmt::format("is inconclusive: no row differs, but no finite difference at this point can test the {}",
                          fmt::join(unchecked_modes, ", "));
  }
  verdict.summary = fmt::format("objective {:.11g}; cross-check against {} {}\n{}", objective, benchmark.reference_name,
                                verdict.failures.empty() ? outcome : "FAILED", findings.table());
  const bool has_slopes = findings.has(Kind::SlopeDifference) || findings.has(Kind::HvpDifference);
  const char* derivatives = findings.has(Kind::Gradient) ? "gradients" : "derivatives";
  verdict.agreement =
      fmt::format("All the {} agree with {} and with finite differences.", derivatives, benchmark.reference_name);
  if (!has_slopes) verdict.agreement = "All the values agree. No derivative was run.";
  return verdict;
}

}  // namespace vecfuse::bench

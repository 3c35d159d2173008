#pragma once

#include <string>
#include <vector>

#include "bench/track/record.hpp"
#include "bench/track/statistics.hpp"

// What `ab` and `compare` share: the rules of the verdict, its form, and its text.
namespace vecfuse::bench::track {

/// Shorter compile times are a few page faults, and nobody waits for them.
constexpr double kLeastTrackedCompileSeconds = 1e-3;

/// A plain run reads the clock once for each compile, and unchanged code moves such a reading by tens of percent.
constexpr double kLoneCompileThreshold = 0.4;

struct Rules {
  double threshold = 0.05;
  bool force = false;  ///< Go on where the builds or the machines differ.
};

enum class Verdict {
  Same,
  Slower,     ///< Beyond the threshold, and the interval leaves out 1.
  Faster,     ///< The same, the other way.
  Unsure,     ///< Noise could explain a change beyond the threshold, or hide one of five times that.
  Reference,  ///< Shown, and not judged.
};

Verdict judge(const Change& change, double threshold);

struct Finding {
  std::string name;
  Quantity quantity = Quantity::Call;
  bool is_reference = false;
  double base = 0;  ///< In seconds, as measured.
  double next = 0;
  Change change{};
  Verdict verdict = Verdict::Same;
  std::size_t fresh_pairs = 0;  ///< If it was measured again, the pairs that the change comes from.
  bool by_threshold = false;    ///< Its times were too few for an interval to decide.
};

struct Note {
  std::string sentence;
  std::string detail{};  ///< Text from files or users.
};

struct Comparison {
  std::string base;  ///< For people.
  std::string next;
  double threshold = 0;
  std::vector<Finding> findings{};
  std::vector<std::string> added{};
  std::vector<std::string> missing{};
  std::vector<Note> failures{};
  std::vector<Note> notes{};

  std::size_t count(Verdict verdict) const;
  /// How many findings are judged.
  std::size_t tests() const;
  bool passed() const { return failures.empty() && count(Verdict::Slower) == 0; }
};

/// Why times from these two cannot be compared; empty if they can.
std::string mismatch(const Context& base, const Context& next);

/// Why a base has fewer rows than it was asked for.
struct BaseFailures {
  std::vector<Note> notes;
  bool failed_check = false;
};

/// A comparison with a finding, yet to be measured, for each time that both have. Throws Error if they do not compare.
Comparison line_up(const Record& base, const Record& next, const Rules& rules, BaseFailures failures = {});

/// The verdict from two stored runs. Throws Error if they do not compare.
Comparison compare(const Record& base, const Record& next, const Rules& rules);

/// How much slower the machine was in one run than in another.
struct Drift {
  Estimate ratio{};
  std::size_t rows = 0;  ///< The reference rows that it comes from. Without any, the ratio is 1.
};

/// The host and a device drift apart, so each has its own reference rows.
Drift drift_between(const Record& base, const Record& next, bool on_device);

/// For a terminal. The last line is the verdict.
std::string to_text(const Comparison& comparison);

/// For a pull request: what changed comes first, and the rest is folded away.
std::string to_markdown(const Comparison& comparison);

/// For a pull request, when the input could not be used.
std::string refusal_to_markdown(const std::string& cause);

}  // namespace vecfuse::bench::track

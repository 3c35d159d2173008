#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "bench/harness/benchmark.hpp"

namespace vecfuse::bench {

struct Verdict {
  std::string summary;                ///< The largest differences, as lines for people.
  std::string agreement;              ///< What has been shown if the check passed, as a sentence.
  std::vector<std::string> failures;  ///< A line for each row that is wrong. Empty if the check passed.
  std::vector<double> objectives;     ///< Each implementation's value at the first point; NaN if it has no results.
  bool is_complete = true;            ///< False if a result had nothing to be compared with.
};

/// Compares every implementation with the benchmark's reference, at the first point and at the last.
Verdict cross_check(Benchmark& benchmark);

using VectorFunction = std::function<std::vector<double>(std::span<const double>)>;

/// The slope test of `vecfuse check`, along `call.direction`: for each result, the finite difference that tests its
/// entry of `slopes`. `results` are those at `call.x`. One that has no finite difference, as on a jump or at the edge
/// of a domain, gets an infinite tolerance.
std::vector<Expected> finite_difference(const VectorFunction& function, const CallArguments& call,
                                        std::span<const Expected> results, std::span<const Expected> slopes);

}  // namespace vecfuse::bench

#pragma once

#include <functional>
#include <span>
#include <vector>

#include "bench/harness/benchmark.hpp"

namespace vecfuse::bench {

/// Writes its results at a point.
using VectorFunction = std::function<void(std::span<const double>, std::span<double>)>;

/// The steps that a finite difference chooses from: `count` of them, each 8 times the one before.
struct Steps {
  double smallest;
  int count;
};

/// The derivative of each result along `call.direction` by central differences, with a bound on its error.
/// `results` are those at `call.x`, with bounds on their rounding. One that has no finite difference, as on a jump or
/// at the edge of a domain, gets an infinite bound.
std::vector<Expected> finite_difference(const VectorFunction& function, const CallArguments& call,
                                        std::span<const Expected> results, Steps steps);

}  // namespace vecfuse::bench

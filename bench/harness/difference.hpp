#pragma once

#include <functional>
#include <span>
#include <vector>

#include "bench/harness/benchmark.hpp"

namespace vecfuse::bench {

using VectorFunction = std::function<std::vector<double>(std::span<const double>)>;

/// The slope test of `vecfuse check`, along `call.direction`: for each result, the finite difference that tests its
/// entry of `slopes`. `results` are those at `call.x`. One that has no finite difference, as on a jump or at the edge
/// of a domain, gets an infinite tolerance.
std::vector<Expected> finite_difference(const VectorFunction& function, const CallArguments& call,
                                        std::span<const Expected> results, std::span<const Expected> slopes);

}  // namespace vecfuse::bench

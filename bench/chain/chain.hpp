#pragma once

#include <cstddef>

#include "bench/chain/hand_variants.hpp"
#include "bench/harness/benchmark.hpp"
#include "bench/harness/settings.hpp"

// The chain: the sum over n rows of ((((x0 + x1) * x2) - x3) / x4) + x5 ..., with every input a parameter vector.
namespace vecfuse::bench {

/// A benchmark for each size and number of ops. Settings that cannot work throw Error.
BenchmarkList schedule_chains(const Settings& settings);

/// The points of salt 0 to `pool - 1`, and a seeded direction.
Inputs chain_inputs(hand::Shape shape, std::size_t pool);

/// From a hand-derived gradient that shares no code with the library or the hand-written rows.
Reference chain_reference(hand::Shape shape, const CallArguments& call, Precision precision = Precision::F64);

/// 16, or as many input sets as fit in 1 GiB, and at least 1.
std::size_t default_pool(hand::Shape shape);

}  // namespace vecfuse::bench

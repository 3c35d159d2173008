#pragma once

#include <cstdint>

#include "tests/support/harness.hpp"

namespace vecfuse::test {

/// The first output is a scalar that depends on everything, and the second an array.
struct RandomArrays {
  Program program;
  Data data;
};

/// Axes are empty, of one element, and on both sides of each limit of unrolling, and several may have one length.
RandomArrays random_arrays(std::uint64_t seed);

}  // namespace vecfuse::test

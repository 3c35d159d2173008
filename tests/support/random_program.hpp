#pragma once

#include <cstdint>

#include "tests/support/op_cases.hpp"

namespace vecfuse::test {

/// A program over `Operands` that draws from every kind of operation, and stays finite for OperandValues with at
/// least one row. Its outputs are a scalar objective and a vector.
Program random_program(std::uint64_t seed, int operations);

}  // namespace vecfuse::test

#pragma once

#include "ir/vector/value.hpp"

namespace vecfuse::ir {

/// What the running error of `whole_power` leaves out grows as the square of the exponent.
inline constexpr double kLargestWholePower = 0x1p20;

/// x^n by multiplications that carry their rounding errors along, for a back end whose MulSub rounds only once.
/// It selects `called` where those errors would leave the range of normal numbers.
Value whole_power(Value x, double n, Value called);

}  // namespace vecfuse::ir

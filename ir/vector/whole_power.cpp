#include "ir/vector/whole_power.hpp"

#include <bit>
#include <cmath>

namespace vecfuse::ir {

Value whole_power(Value x, double n, Value called) {
  const auto count = static_cast<unsigned>(std::abs(n));
  // The power so far is high + low.
  Value high = x;
  Value low = 0;
  const auto multiply = [&](Value factor, Value weight_of_low) {
    const Value product = high * factor;
    const Value error = apply(Op::MulSub, high, factor, product);
    low = constant_of(low) ? error : apply(Op::MulAdd, low, weight_of_low, error);
    high = product;
  };
  for (unsigned bit = std::bit_floor(count) / 2; bit > 0; bit /= 2) {
    multiply(high, high + high);
    if ((count & bit) != 0) multiply(x, x);
  }
  // An overflow leaves NaN in the sum. Zeros are common in data, and only `high` has their sign.
  constexpr double kSmallest = 0x1p-960;
  const Value power = high + low;
  if (n < 0) return select(select(abs(power) < 1 / kSmallest, abs(power), 0) > kSmallest, 1 / power, called);
  return select(select(high == 0, 1, abs(power)) > kSmallest, select(high == 0, high, power), called);
}

}  // namespace vecfuse::ir

#include "ir/specialise/rewrites/summand.hpp"

#include <cmath>

#include "ir/vector/fold.hpp"

namespace vecfuse::ir {

Value Summand::plain_sum(Graph& graph) const {
  Value term = value;
  for (std::size_t k = factors.size(); k-- > 0;) term = factors[k].applied_to(term);
  return sum(broadcast(graph, select(mask, term, 0), size));
}

std::optional<Value> Summand::weight(BoundData& data) const {
  constexpr int kMostFactors = 6;
  constexpr double kLargest = 0x1p100;
  Value product = 1;
  int count = 0;
  for (const Factor& factor : factors) {
    if (size_of(factor.value) == kScalar) continue;
    if (++count > kMostFactors) return std::nullopt;
    const std::span<const double> numbers = data.numbers(factor.value);
    const std::span<const double> counts = size_of(mask) == kScalar ? std::span<const double>() : data.numbers(mask);
    for (std::size_t row = 0; row < numbers.size(); ++row) {
      const double magnitude = std::abs(numbers[row]);
      const bool is_moderate = magnitude == 0 ? !factor.divides : magnitude < kLargest && magnitude > 1 / kLargest;
      if (!is_moderate && (counts.empty() || counts[row] != 0)) return std::nullopt;
    }
    product = factor.applied_to(product);
  }
  return product;
}

Value Summand::scaled(Value total) const {
  bool may_overflow = false;
  for (std::size_t k = factors.size(); k-- > 0;) {
    if (size_of(factors[k].value) != kScalar) continue;
    // A factor beyond 2^256 could make up for what the total has lost to underflow.
    const Value multiplier = factors[k].applied_to(1);
    total = total * assume_finite(multiplier, multiplier * 0x1p768);
    may_overflow |= std::abs(constant_of(factors[k].value).value_or(0)) != 1;
  }
  return may_overflow ? assume_finite(total, total) : total;
}

}  // namespace vecfuse::ir

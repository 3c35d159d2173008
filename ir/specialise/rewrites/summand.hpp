#pragma once

#include <optional>
#include <vector>

#include "ir/specialise/rewrites/bound_data.hpp"

namespace vecfuse::ir {

struct Factor {
  Value value;
  bool divides = false;

  Value applied_to(Value other) const { return divides ? other / value : other * value; }
};

/// A part of a sum: `value` times the factors, in the rows where `mask` is not 0.
struct Summand {
  Value value;
  SizeId size;
  std::vector<Factor> factors{};  ///< Scalars and vectors of data, the outermost first.
  Value mask = 1;

  Summand with(Value other) const { return {other, size, factors, mask}; }
  /// Its sum as the program writes it.
  Value plain_sum(Graph& graph) const;
  /// The product of the factors that are vectors, which is 1 if there are none. Nothing if one of them is so large or
  /// small in a row that counts that the order of multiplying could matter.
  std::optional<Value> weight(BoundData& data) const;
  /// `total` times the factors that are scalars. It is assumed to be finite, unless those only change its sign.
  Value scaled(Value total) const;
};

}  // namespace vecfuse::ir

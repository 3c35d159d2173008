#pragma once

#include <optional>

#include "ir/graph.hpp"
#include "ir/slopes.hpp"

namespace vecfuse::ir {

/// A tangent or an adjoint that is not known to be zero: `core * factor / divisor`.
///
/// For a vector, scalar factors and divisors wait beside the core instead of being applied to every row. Most
/// adjoints end in a sum, which `factor_sums` then scales once. The divisor is kept apart from the factor because
/// its reciprocal might overflow where the quotient does not.
class Derivative {
 public:
  explicit Derivative(Value value, bool guarded = false) : core_(value), guarded_(guarded) {}

  Value value() const { return divide(multiply(core_, factor_), divisor_); }

  /// Has passed an op that can make it a zero that must hide infinities, or an infinity that zeros must hide.
  /// Only such derivatives pay for guarded arithmetic.
  bool guarded() const { return guarded_; }
  Derivative guarded_if(bool guards) const;

  /// The sum over the rows. There may be none, so the scalar work behind it is guarded, which costs next to nothing.
  Derivative summed() const;

  /// A scalar repeated to the size; a vector as it is.
  Derivative widened(Graph& graph, SizeId size) const;
  /// All of a slope but its divisor.
  Derivative times(const Slope& slope) const;
  Derivative over(Value divisor) const;
  Derivative plus(const Derivative& other) const;

  /// After a linear map from vectors to vectors, which the waiting scalars pass through.
  template <class Map>
  Derivative mapped(Map map) const {
    Derivative result = *this;
    result.core_ = map(core_);
    return result;
  }

 private:
  Value multiply(Value a, Value b) const;
  Value divide(Value a, Value b) const;
  bool defers(Value operand) const { return size_of(operand) == kScalar && size_of(core_) != kScalar; }
  Derivative times(Value factor) const;

  Value core_;
  Value factor_ = 1;
  Value divisor_ = 1;
  bool guarded_;
  bool guarded_while_scalar_ = false;
};

/// Zero derivatives are symbolic: they build nothing, and cannot turn an infinity into a NaN.
using MaybeDerivative = std::optional<Derivative>;

inline void accumulate(MaybeDerivative& total, const Derivative& term) { total = total ? total->plus(term) : term; }

/// The slope of the reduction `top = max(v)` in each element of `v`: the largest share it equally.
Slope slope_of_maximum(Value v, Value top);

}  // namespace vecfuse::ir

#pragma once

#include <optional>

#include "ir/autodiff/autodiff.hpp"
#include "ir/autodiff/partials.hpp"
#include "ir/vector/graph.hpp"
#include "ir/vector/value.hpp"

namespace vecfuse::ir {

/// A tangent or an adjoint that is not known to be zero: `core * factor / divisor`.
///
/// Where factors may move, a vector's scalar factors and divisors wait beside the core instead of being applied to
/// every row. Most adjoints end in a sum, which `factor_sums` then scales once. The divisor is kept apart from the
/// factor because its reciprocal might overflow where the quotient does not.
class Derivative {
 public:
  Derivative(Value seed, Speculation speculation) : core_(seed), speculation_(speculation) {}

  Value value() const { return divide(multiply(core_, factor_), divisor_); }
  /// The value as a result, which is assumed to be finite if speculation could have made it otherwise.
  Value result() const { return speculative_ ? assume_finite(value(), value()) : value(); }

  /// Another value with the same history.
  Derivative with(Value value) const;
  /// With the history of the other as well.
  Derivative merged(const Derivative& other) const;

  /// Has passed an op that can make it a zero that must hide infinities, or an infinity that zeros must hide.
  /// Only such derivatives pay for guarded arithmetic.
  bool guarded() const { return guarded_; }
  Derivative guarded_if(bool guards) const;
  Derivative speculative_if(bool speculates) const;
  /// As the seed of a body, whose history is not known. A guard in every step would lengthen the chain of them all.
  Derivative entering_body() const;

  /// The sum over the rows. There may be none, so the scalar work behind it is guarded, which costs next to nothing.
  Derivative summed() const;
  /// The same where a small slope may follow. If the sum overflows, a power of two waits beside it as its factor.
  Derivative summed_in_range() const;

  /// A scalar repeated to the size; a vector as it is.
  Derivative widened(Graph& graph, SizeId size) const;
  /// All of a slope but its divisor.
  Derivative times(const Partial& slope) const;
  Derivative over(Value divisor) const;
  /// The whole slope, for an adjoint.
  Derivative pulled_through(const Partial& slope) const;
  Derivative plus(const Derivative& other) const;
  /// `product(value, guarded)` multiplies by a matrix.
  template <class Product>
  Derivative through_matrix(Product product, bool guards) const {
    const Derivative before = guarded_if(guards);
    return before.with(product(value(), before.guarded_));
  }

  /// After a map from vectors to vectors that is linear, so that the waiting scalars pass through it.
  template <class Map>
  Derivative mapped(Map map) const {
    Derivative result = *this;
    result.core_ = map(core_);
    return result;
  }

 private:
  bool is_guarded_by(const Partial& slope) const;
  Value multiply(Value a, Value b) const;
  Value divide(Value a, Value b) const;
  bool defers(Value operand) const;
  Derivative times(Value factor) const;
  /// With a new factor, which is the old one times or over `operand`.
  Derivative deferring(Value factor, Value operand) const;

  Value core_;
  Value factor_ = 1;
  Value divisor_ = 1;
  int factors_ = 0;  ///< That make up `factor_`.
  Speculation speculation_;
  bool guarded_ = false;
  bool guarded_while_scalar_ = false;
  bool saturated_ = false;    ///< Has passed a slope that saturates, but goes without guards.
  bool speculative_ = false;  ///< May be infinite or NaN where it would be finite without speculation.
};

/// Zero derivatives are symbolic: they build nothing, and cannot turn an infinity into a NaN.
using MaybeDerivative = std::optional<Derivative>;

inline void accumulate(MaybeDerivative& total, const Derivative& term) { total = total ? total->plus(term) : term; }

struct RoutineUse;
/// What a routine's rule has given. It may be an exact 0, as after a scan of no steps.
Derivative leaving_routine(Value value, const RoutineUse& use, const Derivative& history);

/// The slope of the reduction `top = max(v)` in each element of `v`: the largest share it equally.
Partial slope_of_maximum(Value v, Value top);

}  // namespace vecfuse::ir

#pragma once

#include <optional>

#include "ir/math/op.hpp"
#include "vecfuse/value.hpp"

// Operations on builder values that are for the compiler and the density library, not for users.
namespace vecfuse::ir {

/// Any elementwise op. Operands past its arity are ignored.
Value apply(Op op, Value a, Value b = {}, Value c = {});

/// The number, if the value is a constant scalar.
std::optional<double> constant_of(Value value);

inline Value guarded_mul(Value a, Value b) { return apply(Op::GuardedMul, a, b); }
inline Value guarded_div(Value a, Value b) { return apply(Op::GuardedDiv, a, b); }
inline Value stop_gradient(Value x) { return apply(Op::StopGradient, x); }
inline Value polygamma(int order, Value x) { return apply(Op::Polygamma, x, order); }

/// `value`, whose derivative gains `slope` times that of `argument`. Higher derivatives differentiate `slope`.
inline Value with_partial(Value value, Value argument, Value slope) {
  return apply(Op::WithPartial, value, argument, slope);
}

/// `a + b`, with the promise that they do not nearly cancel. A sum over the result then takes a scalar operand, or
/// one of data alone, out of its loop. Nests: `add_term(add_term(core, of_data), of_scalars)`.
inline Value add_term(Value a, Value b) { return apply(Op::AddTerm, a, b); }

/// `general`, or the cheaper `quick` in code for data of which the scalar `condition` holds. There the two must agree
/// to within the accuracy that is promised.
inline Value assume_at_bind(Value condition, Value quick, Value general) {
  return apply(Op::AssumeAtBind, condition, quick, general);
}

/// A factor of less than this size can wait for its product without changing any result above 1e-288.
inline constexpr double kModerate = 0x1p64;

// `value`. If `tested` turns out not to be finite, or not moderate, the call is done again without speculation.
inline Value assume_finite(Value value, Value tested) { return apply(Op::AssumeFinite, value, tested); }
inline Value assume_moderate(Value value, Value tested) { return apply(Op::AssumeModerate, value, tested); }

}  // namespace vecfuse::ir

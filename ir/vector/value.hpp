#pragma once

#include <optional>

#include "ir/vector/program.hpp"

// Arithmetic on the nodes of a vector program under construction, for the passes and the library of functions.
namespace vecfuse::ir {

class Graph;

/// A node of a Graph, or a plain number, which goes with any graph.
class Value {
 public:
  Value(double number = 0) : number_(number) {}

 private:
  friend class Graph;
  Graph* graph_ = nullptr;
  NodeId node_ = 0;
  double number_ = 0;
};

/// An elementwise op, or a reduction or running sum of `a` alone. Operands past its arity are ignored.
Value apply(Op op, Value a, Value b = {}, Value c = {});

#define VECFUSE_UNPACK(...) __VA_ARGS__
#define VECFUSE_PRIMITIVE(name, parameters, op) \
  inline Value name VECFUSE_TYPED parameters { return apply(Op::op, VECFUSE_UNPACK parameters); }
#define VECFUSE_ALIAS(name, parameters, meaning) \
  inline Value name VECFUSE_TYPED parameters { return meaning; }
#include "vecfuse/functions.def"

/// The number, if the value is a constant scalar.
std::optional<double> constant_of(Value value);
/// Whether two values are the same node or the same number. (Their `==` builds a comparison.)
bool identical(Value a, Value b);
SizeId size_of(Value value);
/// How many elements it has.
Value count(Value value);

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

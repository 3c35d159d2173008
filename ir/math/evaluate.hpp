#pragma once

#include "ir/math/elementary.hpp"
#include "ir/math/op.hpp"

namespace vecfuse::ir {

/// The scalar function behind an op of the categories Library and Elementary. It ignores arguments past its arity.
using ScalarFunction = double (*)(double, double, double);
ScalarFunction scalar_function(Op op);

/// What each primitive op means, for all CPU strategies. V is some lanes of doubles, real or symbolic, with:
///   V(double), + - * /, comparisons that give a mask, && of masks, select(mask, V, V), abs, sqrt,
///   mul_add, mul_sub and neg_mul_add (fused where the hardware can), call(ScalarFunction, V, V, V) for each lane,
///   and if V::kInlinesElementary, add_bits, subtract_bits, shift_bits_left and shift_bits_right on the bit patterns.
/// With a constant `op` this inlines to that one case.
template <class V>
[[gnu::always_inline]] inline V evaluate(Op op, V a, V b, V c) {
  if constexpr (V::kInlinesElementary) {
    switch (op) {
      case Op::Exp: return elementary::exp(a);
      case Op::ExpNonPositive: return elementary::exp_non_positive(a);
      case Op::Expm1: return elementary::expm1(a);
      case Op::Log: return elementary::log(a);
      case Op::Log1p: return elementary::log1p(a);
      case Op::Log1pUnit: return elementary::log1p_unit(a);
      case Op::LogLess: return elementary::log_less(a, b);
      default: break;
    }
  }
  const auto is_nan = [](V x) { return x != x; };  // NOLINT(misc-redundant-expression)
  switch (op) {
    case Op::Copy: return a;
    case Op::Neg: return -a;
    case Op::Abs: return abs(a);
    case Op::Sqrt: return sqrt(a);
    case Op::Floor: return elementary::floor(a);
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::GuardedMul: return select(a != V(0) && b != V(0), a * b, V(0));
    case Op::GuardedDiv: return select(a != V(0) && abs(b) != V(elementary::kInfinity), a / b, V(0));
    case Op::Min: return select(is_nan(a), a, select(a < b, a, b));
    case Op::Max: return select(is_nan(a), a, select(a > b, a, b));
    case Op::Less: return select(a < b, V(1), V(0));
    case Op::LessEqual: return select(a <= b, V(1), V(0));
    case Op::Equal: return select(a == b, V(1), V(0));
    case Op::NotEqual: return select(a != b, V(1), V(0));
    case Op::Select:
    case Op::SelectOrCall: return select(a != V(0), b, c);
    case Op::MulAdd: return mul_add(a, b, c);
    case Op::MulSub: return mul_sub(a, b, c);
    case Op::NegMulAdd: return neg_mul_add(a, b, c);
    case Op::NegMulDiv: return -(a * b) / c;
    default: return call(scalar_function(op), a, b, c);
  }
}

}  // namespace vecfuse::ir

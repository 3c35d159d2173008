// The elementwise operations of vecfuse/value.hpp.

#include "vecfuse/value.hpp"

#include "ir/functions.hpp"
#include "ir/graph.hpp"

namespace vecfuse {

using ir::apply;
using ir::Op;

std::optional<Size> Value::size() const {
  const ir::SizeId size = ir::size_of(*this);
  return size == ir::kScalar ? std::nullopt : std::optional(graph_->program().sizes[size]);
}

Value operator-(Value x) { return apply(Op::Neg, x); }
Value operator+(Value a, Value b) { return apply(Op::Add, a, b); }
Value operator-(Value a, Value b) { return apply(Op::Sub, a, b); }
Value operator*(Value a, Value b) { return apply(Op::Mul, a, b); }
Value operator/(Value a, Value b) { return apply(Op::Div, a, b); }

Value operator<(Value a, Value b) { return apply(Op::Less, a, b); }
Value operator<=(Value a, Value b) { return apply(Op::LessEqual, a, b); }
Value operator>(Value a, Value b) { return b < a; }
Value operator>=(Value a, Value b) { return b <= a; }
Value operator==(Value a, Value b) { return apply(Op::Equal, a, b); }
Value operator!=(Value a, Value b) { return apply(Op::NotEqual, a, b); }
Value operator&&(Value a, Value b) { return select(a, b != 0, 0); }
Value operator||(Value a, Value b) { return select(a, 1, b != 0); }
Value operator!(Value x) { return x == 0; }
Value select(Value condition, Value if_true, Value if_false) { return apply(Op::Select, condition, if_true, if_false); }

Value abs(Value x) { return apply(Op::Abs, x); }
Value sqrt(Value x) { return apply(Op::Sqrt, x); }
Value exp(Value x) { return apply(Op::Exp, x); }
Value expm1(Value x) { return apply(Op::Expm1, x); }
Value log(Value x) { return apply(Op::Log, x); }
Value log1p(Value x) { return apply(Op::Log1p, x); }
Value sin(Value x) { return apply(Op::Sin, x); }
Value cos(Value x) { return apply(Op::Cos, x); }
Value tan(Value x) { return apply(Op::Tan, x); }
Value atan(Value x) { return apply(Op::Atan, x); }
Value tanh(Value x) { return apply(Op::Tanh, x); }
Value erf(Value x) { return apply(Op::Erf, x); }
Value erfc(Value x) { return apply(Op::Erfc, x); }
Value lgamma(Value x) { return apply(Op::Lgamma, x); }
Value digamma(Value x) { return ir::polygamma(0, x); }
Value logistic(Value x) { return apply(Op::Logistic, x); }
Value softplus(Value x) { return apply(Op::Softplus, x); }
Value logit(Value x) { return apply(Op::Logit, x); }
Value log1mexp(Value x) { return apply(Op::Log1mexp, x); }
Value min(Value a, Value b) { return apply(Op::Min, a, b); }
Value max(Value a, Value b) { return apply(Op::Max, a, b); }
Value pow(Value base, Value exponent) { return apply(Op::Pow, base, exponent); }
Value logaddexp(Value a, Value b) { return apply(Op::LogAddExp, a, b); }
Value xlogy(Value x, Value y) { return apply(Op::Xlogy, x, y); }
Value lbeta(Value a, Value b) { return apply(Op::Lbeta, a, b); }

}  // namespace vecfuse

// The elementwise operations of vecfuse/value.hpp.

#include "vecfuse/value.hpp"

#include "ir/functions.hpp"
#include "ir/graph.hpp"
#include "ir/transcript.hpp"

namespace vecfuse {
namespace {

using ir::Op;

template <class... Values>
Value written(const char* form, Op op, Values... operands) {
  return ir::Transcribed(form, {operands...}).gives(ir::apply(op, operands...), op);
}

}  // namespace

std::optional<Size> Value::size() const {
  const ir::SizeId size = ir::size_of(*this);
  return size == ir::kScalar ? std::nullopt : std::optional(graph_->program().sizes[size]);
}

Value operator-(Value x) { return written("-{}", Op::Neg, x); }
Value operator+(Value a, Value b) { return written("{} + {}", Op::Add, a, b); }
Value operator-(Value a, Value b) { return written("{} - {}", Op::Sub, a, b); }
Value operator*(Value a, Value b) { return written("{} * {}", Op::Mul, a, b); }
Value operator/(Value a, Value b) { return written("{} / {}", Op::Div, a, b); }

Value operator<(Value a, Value b) { return written("{} < {}", Op::Less, a, b); }
Value operator<=(Value a, Value b) { return written("{} <= {}", Op::LessEqual, a, b); }
Value operator>(Value a, Value b) { return b < a; }
Value operator>=(Value a, Value b) { return b <= a; }
Value operator==(Value a, Value b) { return written("{} == {}", Op::Equal, a, b); }
Value operator!=(Value a, Value b) { return written("{} != {}", Op::NotEqual, a, b); }
Value operator&&(Value a, Value b) { return select(a, b != 0, 0); }
Value operator||(Value a, Value b) { return select(a, 1, b != 0); }
Value operator!(Value x) { return x == 0; }
Value select(Value condition, Value if_true, Value if_false) {
  return written("select({}, {}, {})", Op::Select, condition, if_true, if_false);
}

Value abs(Value x) { return written("abs({})", Op::Abs, x); }
Value sqrt(Value x) { return written("sqrt({})", Op::Sqrt, x); }
Value exp(Value x) { return written("exp({})", Op::Exp, x); }
Value expm1(Value x) { return written("expm1({})", Op::Expm1, x); }
Value log(Value x) { return written("log({})", Op::Log, x); }
Value log1p(Value x) { return written("log1p({})", Op::Log1p, x); }
Value sin(Value x) { return written("sin({})", Op::Sin, x); }
Value cos(Value x) { return written("cos({})", Op::Cos, x); }
Value tan(Value x) { return written("tan({})", Op::Tan, x); }
Value atan(Value x) { return written("atan({})", Op::Atan, x); }
Value tanh(Value x) { return written("tanh({})", Op::Tanh, x); }
Value erf(Value x) { return written("erf({})", Op::Erf, x); }
Value erfc(Value x) { return written("erfc({})", Op::Erfc, x); }
Value lgamma(Value x) { return written("lgamma({})", Op::Lgamma, x); }
Value digamma(Value x) { return written("digamma({})", Op::Polygamma, x, Value(0)); }
Value logistic(Value x) { return written("logistic({})", Op::Logistic, x); }
Value softplus(Value x) { return written("softplus({})", Op::Softplus, x); }
Value logit(Value x) { return written("logit({})", Op::Logit, x); }
Value log1mexp(Value x) { return written("log1mexp({})", Op::Log1mexp, x); }
Value min(Value a, Value b) { return written("min({}, {})", Op::Min, a, b); }
Value max(Value a, Value b) { return written("max({}, {})", Op::Max, a, b); }
Value pow(Value base, Value exponent) { return written("pow({}, {})", Op::Pow, base, exponent); }
Value logaddexp(Value a, Value b) { return written("logaddexp({}, {})", Op::LogAddExp, a, b); }
Value xlogy(Value x, Value y) { return written("xlogy({}, {})", Op::Xlogy, x, y); }
Value lbeta(Value a, Value b) { return written("lbeta({}, {})", Op::Lbeta, a, b); }

}  // namespace vecfuse

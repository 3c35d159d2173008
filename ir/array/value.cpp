// The elementwise operations of vecfuse/value.hpp.

#include "vecfuse/value.hpp"

#include "ir/array/transcript.hpp"
#include "ir/lower/links.hpp"
#include "ir/vector/functions.hpp"
#include "ir/vector/graph.hpp"

namespace vecfuse {
namespace {

using ir::Op;

template <class... Values>
Value written(const char* form, Op op, Values... operands) {
  return ir::Transcribed(form, {operands...}, ir::Exactness::Edges).gives(ir::apply(op, operands...), op);
}

/// The same for a logarithm, which `of_link` may find a better way to. A density sees to its own links.
template <class OfLink, class... Values>
Value written_log(const char* form, Op op, OfLink of_link, Values... operands) {
  ir::Transcribed call(form, {operands...}, ir::Exactness::Edges);
  const std::optional<Value> better = call.is_users_own() ? of_link(operands...) : std::nullopt;
  return call.gives(better ? *better : ir::apply(op, operands...), op);
}

std::optional<Value> log_of_link(Value x) {
  const auto link = ir::log_of_link(x);
  return link ? std::optional(link->log) : std::nullopt;
}

std::optional<Value> log1mexp_of_link(Value x) { return log_of_link(-expm1(x)); }

std::optional<Value> logit_of_link(Value p) {
  if (const auto t = ir::logit_of_link(p)) return t;
  // Near 1/2 the difference cancels, but no more than rounding p would cost.
  const auto log_p = log_of_link(p);
  const auto log_q = log_p ? ir::log1p_of_link(-p) : std::nullopt;
  return log_q ? std::optional(*log_p - *log_q) : std::nullopt;
}

std::optional<Value> xlogy_of_link(Value x, Value y) {
  const auto log_y = log_of_link(y);
  return log_y ? std::optional(ir::times_log(x, *log_y)) : std::nullopt;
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
Value log(Value x) { return written_log("log({})", Op::Log, log_of_link, x); }
Value log1p(Value x) { return written_log("log1p({})", Op::Log1p, ir::log1p_of_link, x); }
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
Value logit(Value x) { return written_log("logit({})", Op::Logit, logit_of_link, x); }
Value log1mexp(Value x) { return written_log("log1mexp({})", Op::Log1mexp, log1mexp_of_link, x); }
Value min(Value a, Value b) { return written("min({}, {})", Op::Min, a, b); }
Value max(Value a, Value b) { return written("max({}, {})", Op::Max, a, b); }
Value pow(Value base, Value exponent) { return written("pow({}, {})", Op::Pow, base, exponent); }
Value logaddexp(Value a, Value b) { return written("logaddexp({}, {})", Op::LogAddExp, a, b); }
Value xlogy(Value x, Value y) { return written_log("xlogy({}, {})", Op::Xlogy, xlogy_of_link, x, y); }
Value lbeta(Value a, Value b) { return written("lbeta({}, {})", Op::Lbeta, a, b); }

}  // namespace vecfuse

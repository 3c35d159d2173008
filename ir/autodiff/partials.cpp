#include "ir/autodiff/partials.hpp"

#include <limits>
#include <numbers>
#include <stdexcept>

#include "ir/vector/expand.hpp"
#include "ir/vector/gamma.hpp"
#include "ir/vector/graph.hpp"
#include "ir/vector/value.hpp"

namespace vecfuse::ir {
namespace {

/// The share of the slope of max(a, b) that goes to a.
Value share_of_larger(Value a, Value b) { return select(a == b, 0.5, select(a < b, 0, 1)); }

/// The slope of the logistic function. Its own slope is stated, since the product rule would cancel near 0.
Value logistic_slope(Value x) {
  const Value bell = logistic(x) * logistic(-x);
  return with_partial(stop_gradient(bell), x, -(bell * tanh(0.5 * x)));
}

/// `log_ratio`, with the slope of `a - b` at a finite tie too.
Value sloped_log_ratio(Value a, Value b) {
  const Value difference = a - b;
  const Value is_nan = difference != difference;  // NOLINT(misc-redundant-expression)
  return with_partial(stop_gradient(log_ratio(a, b)), select(is_nan && a == b, 0, difference), 1);
}

std::optional<Partial> rule(const Application& application, std::size_t operand) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const auto& [op, a, b, c, result] = application;
  const bool first = operand == 0;
  const Value self = first ? a : b;
  const Value other = first ? b : a;
  switch (op) {
    case Op::Copy:
    case Op::Add:
    case Op::AddTerm: return Partial{};
    case Op::AssumeAtBind: return operand == 2 ? std::optional(Partial{}) : std::nullopt;
    case Op::AssumeFinite:
    case Op::AssumeModerate: return first ? std::optional(Partial{}) : std::nullopt;
    case Op::WithPartial:
      if (operand == 2) return std::nullopt;
      return first ? Partial{} : Partial{.factor = c, .saturates = true, .has_pole = true};
    case Op::Neg: return Partial{.scale = -1};
    case Op::Sub: return Partial{.scale = first ? 1.0 : -1.0};
    case Op::Mul:
    case Op::GuardedMul:
      if (op == Op::Mul && identical(a, b))
        return first ? std::optional(Partial{.scale = 2, .factor = a}) : std::nullopt;
      return Partial{.factor = other, .guards = op == Op::GuardedMul};
    case Op::Div:
    case Op::GuardedDiv:
      if (first) return Partial{.divisor = b, .guards = op == Op::GuardedDiv};
      return Partial{
          .scale = -1, .factor = result, .divisor = b, .guards = op == Op::GuardedDiv, .saturates = op == Op::Div};
    case Op::MulAdd: return operand == 2 ? Partial{} : Partial{.factor = other};
    case Op::MulSub: return operand == 2 ? Partial{.scale = -1} : Partial{.factor = other};
    case Op::NegMulAdd: return operand == 2 ? Partial{} : Partial{.scale = -1, .factor = other};
    case Op::Abs: return Partial{.factor = select(a > 0, 1, select(a < 0, -1, 0))};
    case Op::Sqrt: return Partial{.scale = 0.5, .divisor = result, .guards = true};
    case Op::Min: return Partial{.factor = share_of_larger(other, self), .guards = true};
    case Op::Max: return Partial{.factor = share_of_larger(self, other), .guards = true};
    case Op::Select:
      if (first) return std::nullopt;
      return operand == 1 ? Partial{.only_if = a, .guards = true} : Partial{.unless = a, .guards = true};
    case Op::Floor:
    case Op::Less:
    case Op::LessEqual:
    case Op::Equal:
    case Op::NotEqual:
    case Op::StopGradient: return std::nullopt;

    case Op::Exp:
    case Op::ExpNonPositive: return Partial{.factor = result};
    case Op::Expm1: return Partial{.factor = exp(a)};
    case Op::Log: return Partial{.divisor = a, .has_pole = true};
    case Op::Log2: return Partial{.scale = std::numbers::log2e, .divisor = a, .has_pole = true};
    case Op::Log10: return Partial{.scale = std::numbers::log10e, .divisor = a, .has_pole = true};
    case Op::Log1p:
    case Op::Log1pUnit: return Partial{.divisor = 1 + a, .has_pole = true};
    case Op::LogLess: return first ? Partial{.divisor = a} : Partial{.scale = -1};
    case Op::Sin: return Partial{.factor = cos(a)};
    case Op::Cos: return Partial{.scale = -1, .factor = sin(a)};
    case Op::Tan: return Partial{.factor = 1 + result * result};
    case Op::Atan: return Partial{.divisor = 1 + a * a};
    case Op::Erf: return Partial{.scale = 2 * std::numbers::inv_sqrtpi, .factor = exp(-(a * a))};
    case Op::Erfc: return Partial{.scale = -2 * std::numbers::inv_sqrtpi, .factor = exp(-(a * a))};
    case Op::Lgamma: return Partial{.factor = digamma(a)};
    case Op::Polygamma: return first ? std::optional(Partial{.factor = apply(op, a, b + 1)}) : std::nullopt;
    case Op::Lbeta: return Partial{.factor = lbeta_slope(self, other)};
    // stats/incomplete.cpp states two orders of derivatives, and a third must not pass for a number.
    case Op::LogIncomplete:
    case Op::LogIncompleteSlope:
    case Op::LogIncompleteCurvature: return Partial{.factor = std::numeric_limits<double>::quiet_NaN()};
    case Op::Pow:
      if (first) return Partial{.factor = guarded_mul(b, pow(a, b - 1)), .guards = true};
      return Partial{.factor = guarded_mul(result, log(select(a == 0, 1, a))), .guards = true};

    // Written with the result, as in 1 - tanh^2, these would lose all accuracy in the tails.
    case Op::Tanh: return Partial{.scale = 4, .factor = logistic_slope(2 * a)};
    case Op::Logistic: return Partial{.factor = logistic_slope(a)};
    case Op::Softplus: return Partial{.factor = logistic(a)};
    case Op::Ndtr:
      return Partial{.scale = std::numbers::inv_sqrtpi / std::numbers::sqrt2, .factor = exp(-0.5 * (a * a))};
    case Op::Logit: return Partial{.divisor = a * (1 - a)};
    // The abs keeps the sign of the pole at 0 from depending on the sign of the zero.
    case Op::Log1mexp: return Partial{.scale = -1, .factor = exp(a), .divisor = abs(expm1(a))};
    case Op::LogAddExp: {
      const Value ratio = sloped_log_ratio(a, b);
      return Partial{.factor = select(a == b && a == -kInfinity, 0, logistic(first ? ratio : -ratio))};
    }
    case Op::Xlogy:
      if (first) return Partial{.factor = log(b)};
      return Partial{.factor = a, .divisor = select(a == 0 && !(abs(b) > 0), 1, b)};

    // The ops that are made after differentiation, and those that are not elementwise. With no default, the compiler
    // asks for the rule of a new op.
    // clang-format off
    case Op::NegMulDiv: case Op::Call: case Op::SelectOrCall: case Op::LogProduct:
    case Op::Constant: case Op::Input: case Op::Count: case Op::Broadcast: case Op::Gather: case Op::MatVec:
    case Op::Sum: case Op::Dot: case Op::Maximum: case Op::ScatterAdd: case Op::VecMat: case Op::Cumsum:
    case Op::ReverseCumsum: case Op::Slice: case Op::Concat: case Op::Pair: case Op::External:
    case Op::Result: break;
      // clang-format on
  }
  throw std::logic_error("no slope for " + std::string(info(op).name));
}

}  // namespace

std::optional<Partial> partial(const Application& application, std::size_t operand) {
  std::optional<Partial> result = rule(application, operand);
  if (result) result->saturates |= has_trait(application.op, kSaturates);
  return result;
}

}  // namespace vecfuse::ir

#include "ir/vector/expand.hpp"

#include <numbers>
#include <stdexcept>

#include "ir/math/elementary.hpp"
#include "ir/vector/graph.hpp"
#include "ir/vector/value.hpp"

namespace vecfuse::ir {
namespace {

/// exp(-|x|) never overflows, and is the one `exp` that softplus, logistic and their slopes share at x and -x.
Value exp_neg_abs(Value x) { return apply(Op::ExpNonPositive, -abs(x)); }

/// logistic(x) and logistic(-x) share all but their last select, since both branches are 1/2 at 0.
Value expand_logistic(Value x) {
  const Value larger_half = 1 / (1 + exp_neg_abs(x));
  const Value smaller_half = exp_neg_abs(x) * larger_half;
  Graph* graph = Graph::of({x});
  if (graph != nullptr && graph->node(x).op == Op::Neg) return select(-x < 0, larger_half, smaller_half);
  return select(x < 0, smaller_half, larger_half);
}

/// erfc(-x / sqrt(2)) / 2. On the left, erfc magnifies the rounding of its argument, so that is made up for.
Value expand_ndtr(Value unbounded) {
  constexpr double kShortScale = -0x1.6a09e6p-1;
  constexpr double kRestOfScale = -0x1.9fcef32422cbfp-27;
  const Value x = elementary::at_most(elementary::at_least(unbounded, -40), 10);
  const Value high = floor(x * 0x1p20) * 0x1p-20;
  const Value exact = high * kShortScale;
  const Value rest = (x - high) * kShortScale + x * kRestOfScale;
  const Value w = exact + rest;
  // Roughly the slope of -log(erfc(w)).
  const Value rate = select(w > 0, 2 * w + 1 / (w + 0.9), 0);
  const Value rough = 0.5 * erfc(w);
  return rough - rough * (((exact - w) + rest) * rate);
}

}  // namespace

Value log_ratio(Value a, Value b) { return select(a == b, 0, a - b); }

// A NaN comes through the logarithm, so a select serves and is cheaper than max.
std::pair<Value, Value> log_sum_parts(Op op, Value a, Value b) {
  if (op == Op::Softplus) return {select(a < 0, 0, a), exp_neg_abs(a)};
  return {select(a < b, b, a), exp_neg_abs(log_ratio(a, b))};
}

Value expansion(Op op, Value a, Value b, Value c) {
  switch (op) {
    case Op::AssumeFinite:
    case Op::AssumeModerate:
    case Op::StopGradient:
    case Op::WithPartial: return a;
    case Op::AssumeAtBind: return c;
    case Op::AddTerm: return a + b;
    case Op::Tanh: {
      const Value t = expm1(-2 * abs(a));
      const Value magnitude = -t / (t + 2);
      return select(a == 0, a, select(a < 0, -magnitude, magnitude));
    }
    case Op::Logistic: return expand_logistic(a);
    case Op::Ndtr: return expand_ndtr(a);
    case Op::Softplus:
    case Op::LogAddExp: {
      const auto [larger, smaller_over_larger] = log_sum_parts(op, a, b);
      return larger + apply(Op::Log1pUnit, smaller_over_larger);
    }
    // Near 1/2 the plain quotient would round away the result.
    case Op::Logit: return select(a < 1.0 / 3, log(a / (1 - a)), log1p((2 * a - 1) / (1 - a)));
    case Op::Log1mexp: return select(a > -std::numbers::ln2, log(-expm1(a)), log1p(-exp(a)));
    case Op::Xlogy: return select(a == 0, 0, a * log(b));
    default: throw std::logic_error("no expansion for " + std::string(info(op).name));
  }
}

}  // namespace vecfuse::ir

#include "opencl-backend/codegen/special.hpp"

#include <numbers>
#include <vector>

#include "ir/math/special_series.hpp"
#include "ir/vector/gamma.hpp"
#include "ir/vector/rewrite.hpp"

namespace vecfuse::opencl {
namespace {

using ir::Value;
using ir::special::kInfinity;
using ir::special::kNan;
using std::numbers::pi;

/// The derivative of pi cot(pi r) of some order, for |r| <= 1/2: a polynomial in the cotangent.
Value cotangent_derivative(Value r, int order) {
  std::vector<double> coefficients{0, pi};
  for (int n = 0; n < order; ++n) {
    std::vector<double> next(coefficients.size() + 1);
    for (std::size_t k = 1; k < coefficients.size(); ++k) {
      const double term = -pi * static_cast<double>(k) * coefficients[k];
      next[k - 1] += term;
      next[k + 1] += term;
    }
    coefficients = std::move(next);
  }
  // Near 1/2 the cotangent is small, and the rounding of pi r would swamp it.
  const Value near_pole = abs(r) < 0.25;
  const Value tangent = tan(pi * select(near_pole, r, select(r < 0, -0.5, 0.5) - r));
  const Value cotangent = select(near_pole, 1 / tangent, tangent);
  return ir::special::polynomial(coefficients, cotangent);
}

/// x less the nearest whole number, for x <= 0. Subtracting the power of two rounds the fraction away.
Value fraction(Value x, Precision precision) {
  const double all_whole_from = precision == Precision::F64 ? 0x1p52 : 0x1p23;
  return select(x > -all_whole_from, x - ((x - all_whole_from) + all_whole_from), 0);
}

Value polygamma(Value x, int order, Precision precision) {
  const bool odd = order % 2 == 1;
  const Value positive = select(x > 0, x, 1 - x);
  const Value direct = ir::positive_polygamma(positive, order);
  const Value r = fraction(x, precision);
  const Value reflected = (odd ? -direct : direct) - cotangent_derivative(r, order);
  const Value at_pole = odd ? select(x > -kInfinity, kInfinity, kNan) : select(x == 0, -1 / x, kNan);
  return select(x > 0, direct, select(r == 0, at_pole, reflected));
}

/// PoCL's exp gives infinity a little before it should, so the top of the range is taken one step down, which is exact.
Value up_to_overflow(ir::Op op, Value x, Precision precision) {
  const Value is_top = x > (precision == Precision::F64 ? 709 : 88);
  return ir::apply(op, select(is_top, x - 1, x)) * select(is_top, std::numbers::e, 1);
}

}  // namespace

ir::Program expand_special_functions(const ir::Program& program, Precision precision) {
  ir::Rewriter rewriter(program);
  rewriter.run([&](ir::NodeId id) {
    const ir::Node& node = program[id];
    const Value a = rewriter.operand(node, 0);
    const Value b = rewriter.operand(node, 1);
    if (!node.varies) return rewriter.copy(id);
    switch (node.op) {
      case ir::Op::Polygamma: return polygamma(a, static_cast<int>(ir::constant_of(b).value()), precision);
      case ir::Op::Lbeta: return ir::special::ordered_lbeta(min(a, b), max(a, b));
      case ir::Op::Exp:
      case ir::Op::Expm1: return up_to_overflow(node.op, a, precision);
      case ir::Op::Lgamma: return select(a == -kInfinity, kInfinity, lgamma(a));  // Mesa's keeps the sign.
      default: return rewriter.copy(id);
    }
  });
  return rewriter.finish();
}

}  // namespace vecfuse::opencl

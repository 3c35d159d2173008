// The functions of ir/math/elementary.hpp shorten their chains of dependent instructions by keeping more values alive.
// Four vectors side by side hide those chains anyway, and with 16 registers they would spill the values. Plain Horner's
// rule keeps three for each vector, and takes a third less time.

#include "jit/codegen/interleaved.hpp"

#include <numbers>
#include <span>

#include "jit/codegen/lanes.hpp"

namespace vecfuse::jit {
namespace {

using namespace ir::elementary;

/// The polynomial times `scale`, a power of two.
Lanes horner(std::span<const double> coefficients, Lanes x, double scale = 1) {
  Lanes sum(coefficients.back() * scale);
  for (std::size_t k = coefficients.size() - 1; k-- > 0;) sum = mul_add(sum, x, Lanes(coefficients[k] * scale));
  return sum;
}

/// exp(x) = 2^k fraction / scale
struct ExpParts {
  Lanes biased_k;  ///< k + bias + kRounder
  Lanes fraction;
};

ExpParts exp_parts(Lanes x, double bias, double scale) {
  const Lanes biased_k = mul_add(x, Lanes(std::numbers::log2e), Lanes(kRounder + bias));
  const Lanes k = biased_k - Lanes(kRounder + bias);
  const Lanes r = mul_add(k, Lanes(-kLn2Low), mul_add(k, Lanes(-kLn2High), x));
  return {biased_k, mul_add(mul_add(horner(kExpTail, r, scale), r, Lanes(scale)), r, Lanes(scale))};
}

Lanes exp_of_any(Lanes x) {
  // 2^k in two halves, since it may be too large or too small for a normal number. The bias makes k positive.
  const auto [biased_k, fraction] = exp_parts(at_most(at_least(x, -746), 710), 2 * 1023, 1);
  const Lanes half = shift_bits_right(biased_k, 1);
  return fraction * power_of_two(half) * power_of_two(subtract_bits(biased_k, half));
}

Lanes exp_of_non_positive(Lanes x) {
  const auto [biased_k, fraction] = exp_parts(at_least(x, -746), 1023 + 64, 0x1p-64);
  return fraction * power_of_two(biased_k);
}

Lanes log1p_of_unit(Lanes x) {
  const Lanes s = x / (Lanes(2) + x);
  const Lanes z = s * s;
  return mul_add(s, mul_sub(z, horner(kWideAtanhTail, z), x), x);
}

}  // namespace

llvm::Value* evaluate_interleaved(Writer& writer, ir::Op op, llvm::Value* x) {
  const Lanes::Context context{writer, x->getType(), nullptr};
  switch (op) {
    case ir::Op::Exp: return exp_of_any({context, x}).in(context);
    case ir::Op::ExpNonPositive: return exp_of_non_positive({context, x}).in(context);
    case ir::Op::Log1pUnit: return log1p_of_unit({context, x}).in(context);
    default: return nullptr;
  }
}

}  // namespace vecfuse::jit

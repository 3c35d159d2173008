// AVX-512 takes numbers apart, scales them and looks up one of 16 in one instruction each, special values included.
// So exp and log need little more than half the instructions of ir/math/elementary.hpp, and no division.

#include "jit/codegen/avx512.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>

#include <numbers>

namespace vecfuse::jit {
namespace {

using ir::elementary::kLn2High;
using ir::elementary::kLn2Low;
using ir::elementary::kRounder;
using Table = std::array<double, 16>;

constexpr int kLanes = 8;

/// 2^(j / 16)
constexpr Table kRootsOfTwo{0x1.0000000000000p+0, 0x1.0b5586cf9890fp+0, 0x1.172b83c7d517bp+0, 0x1.2387a6e756238p+0,
                            0x1.306fe0a31b715p+0, 0x1.3dea64c123422p+0, 0x1.4bfdad5362a27p+0, 0x1.5ab07dd485429p+0,
                            0x1.6a09e667f3bcdp+0, 0x1.7a11473eb0187p+0, 0x1.8ace5422aa0dbp+0, 0x1.9c49182a3f090p+0,
                            0x1.ae89f995ad3adp+0, 0x1.c199bdd85529cp+0, 0x1.d5818dcfba487p+0, 0x1.ea4afa2a490dap+0};
/// (exp(r) - 1 - r) / r^2 for |r| <= log(2) / 32, fitted for the least worst error in exp(r).
constexpr std::array kShortExpTail{0x1.0000000000005p-1, 0x1.555555548f82bp-3, 0x1.555555545eb3dp-5,
                                   0x1.11123ab27d1c7p-7, 0x1.6c185de5a625bp-10};

/// For j from 15 to 30, at j % 16: a number near 20 / j whose logarithm is a double to within 0.002 ULP, and that
/// logarithm negated.
constexpr Table kReciprocals{0x1.4000005bd8ff2p+0, 0x1.2d2d2e4513694p+0, 0x1.1c71c7a45fdb3p+0, 0x1.0d79449765929p+0,
                             0x1.0000000000000p+0, 0x1.e79e7c2dd9025p-1, 0x1.d1745d36eaca5p-1, 0x1.bd37a7592652cp-1,
                             0x1.aaaaad64db851p-1, 0x1.99999c29ef44cp-1, 0x1.89d89ed45b423p-1, 0x1.7b425fbf9cdf9p-1,
                             0x1.6db6dd1a521a0p-1, 0x1.611a7bc9dcf47p-1, 0x1.5555562f53fcdp-1, 0x1.55555658a6aaap+0};
constexpr Table kLogarithms{-0x1.c8ff7ec57ccf6p-3, -0x1.4cd6c0e8b4dfcp-3, -0x1.af8e89b608685p-4, -0x1.a431faea6ae56p-5,
                            0x0.0000000000000p+0,  0x1.8fb03db9bba1cp-5,  0x1.8663f67d4bde8p-4,  0x1.1e3b8090867bep-3,
                            0x1.7564f406f88d0p-3,  0x1.c8ff6fa7fd54ap-3,  0x1.0ca93462c7f31p-2,  0x1.334e9bc275be1p-2,
                            0x1.588c28e11a362p-2,  0x1.7c7b2796d94ebp-2,  0x1.9f323c3dfd8f2p-2,  -0x1.2696241d41b7ep-2};
/// A Chebyshev fit of (log(1 + r) - r) / r^2 for -1/32 <= r <= 1/30.
constexpr std::array kLogTail{-0x1.0000000000000p-1, 0x1.5555555555514p-2,  -0x1.0000000000a38p-2,
                              0x1.9999999b3200ap-3,  -0x1.555555395f371p-3, 0x1.2492336bad6cfp-3,
                              -0x1.0000ba9183e53p-3, 0x1.c7f8657a235d7p-4,  -0x1.96eaddc80c81fp-4};

class Avx512 {
 public:
  explicit Avx512(const Lanes::Context& context) : context_(context), writer_(context.writer) {}

  /// x must be NaN or finite, and less than 2^40 in size.
  Lanes exp(Lanes x) const {
    const Lanes biased = mul_add(x, Lanes(std::numbers::log2e), Lanes(kRounder / 16));
    const Lanes k = biased - Lanes(kRounder / 16);
    const Lanes r = mul_add(k, Lanes(-kLn2Low), mul_add(k, Lanes(-kLn2High), x));
    const Lanes root = look_up(kRootsOfTwo, biased);
    const Lanes r_squared = r * r;
    const Lanes growth = mul_add(r_squared, ir::elementary::polynomial(kShortExpTail, r, r_squared), r);
    return scaled(mul_add(root, growth, root), k);
  }

  Lanes log(Lanes x) const {
    const Parts parts = take_apart(x);
    return put_together(parts, parts.minus_k * Lanes(-kLn2Low));
  }

  Lanes log1p(Lanes x) const {
    const Lanes u = Lanes(1) + x;
    const Parts parts = take_apart(u);
    // What rounding took from 1 + x, over u. At the ends of the range it is 0 or NaN, and must add nothing.
    const Lanes lost = x - (u - Lanes(1));
    const Lanes over_u = scaled(lost * neg_mul_add(parts.reciprocal, parts.r, parts.reciprocal), parts.minus_k);
    const Lanes correction = select(lost < Lanes(0) || lost > Lanes(0), over_u, Lanes(0));
    return select(x == Lanes(0), x, put_together(parts, mul_add(parts.minus_k, Lanes(-kLn2Low), correction)));
  }

 private:
  /// x = 2^k (1 + r) / reciprocal. If x is 0 or infinite, k is infinite and the others are finite.
  struct Parts {
    Lanes minus_k;
    Lanes position;  ///< In the tables.
    Lanes reciprocal;
    Lanes r;
  };

  Parts take_apart(Lanes x) const {
    const Lanes m = mantissa(x);
    const Lanes position = mul_add(m, Lanes(20), Lanes(kRounder));
    const Lanes reciprocal = look_up(kReciprocals, position);
    return {exponent(m) - exponent(x), position, reciprocal, mul_add(m, reciprocal, Lanes(-1))};
  }

  /// The logarithm, from its smallest terms up. `smallest` has the low part of k log(2).
  Lanes put_together(const Parts& parts, Lanes smallest) const {
    const Lanes r_squared = parts.r * parts.r;
    const Lanes tail = mul_add(r_squared, ir::elementary::polynomial(kLogTail, parts.r, r_squared), smallest);
    return mul_add(parts.minus_k, Lanes(-kLn2High), look_up(kLogarithms, parts.position) + (parts.r + tail));
  }

  /// `make` gets the position of each register's lanes.
  Lanes by_register(llvm::function_ref<llvm::Value*(int)> make) const {
    Values registers;
    const auto lanes = static_cast<int>(llvm::cast<llvm::FixedVectorType>(context_.type)->getNumElements());
    for (int first = 0; first < lanes; first += kLanes) registers.push_back(make(first));
    return {context_, registers.size() == 1 ? registers.front() : llvm::concatenateVectors(writer_, registers)};
  }

  llvm::Value* part(Lanes x, int first) const { return writer_.lanes_from(x.in(context_), first, kLanes); }

  /// An intrinsic that also takes a mask, what to give outside it, and a rounding mode.
  llvm::Value* unmasked(llvm::Intrinsic::ID id, Values operands) const {
    constexpr int kCurrentRounding = 4;
    operands.insert(operands.end(), {operands.front(), writer_.getInt8(0xff), writer_.getInt32(kCurrentRounding)});
    return writer_.CreateIntrinsic(writer_.doubles(kLanes), id, operands);
  }

  /// x 2^floor(power)
  Lanes scaled(Lanes x, Lanes power) const {
    return by_register([&](int first) {
      return unmasked(llvm::Intrinsic::x86_avx512_mask_scalef_pd_512, {part(x, first), part(power, first)});
    });
  }

  /// floor(log2(|x|))
  Lanes exponent(Lanes x) const {
    return by_register(
        [&](int first) { return unmasked(llvm::Intrinsic::x86_avx512_mask_getexp_pd_512, {part(x, first)}); });
  }

  Lanes mantissa(Lanes x) const {
    constexpr int kFromThreeQuarters = 3;
    constexpr int kNanIfNegative = 8;
    llvm::Value* form = writer_.getInt32(kFromThreeQuarters | kNanIfNegative);
    return by_register(
        [&](int first) { return unmasked(llvm::Intrinsic::x86_avx512_mask_getmant_pd_512, {part(x, first), form}); });
  }

  /// By the lowest four bits of `position`.
  Lanes look_up(const Table& table, Lanes position) const {
    const auto half = [&](int first) {
      return llvm::ConstantDataVector::get(writer_.getContext(), llvm::ArrayRef(table).slice(first, kLanes));
    };
    return by_register([&](int first) {
      llvm::Value* bits =
          writer_.CreateBitCast(part(position, first), llvm::FixedVectorType::get(writer_.getInt64Ty(), kLanes));
      return writer_.CreateIntrinsic(writer_.doubles(kLanes), llvm::Intrinsic::x86_avx512_vpermi2var_pd_512,
                                     {half(0), bits, half(kLanes)});
    });
  }

  const Lanes::Context& context_;
  Writer& writer_;
};

}  // namespace

std::optional<Lanes> by_avx512(ir::Op op, const Lanes::Context& context, Lanes x) {
  using ir::elementary::at_least;
  using ir::elementary::at_most;
  const Avx512 functions(context);
  switch (op) {
    case ir::Op::Exp: return functions.exp(at_most(at_least(x, -746), 710));
    case ir::Op::ExpNonPositive: return functions.exp(at_least(x, -746));
    case ir::Op::Log: return functions.log(x);
    case ir::Op::Log1p: return functions.log1p(x);
    default: return std::nullopt;
  }
}

}  // namespace vecfuse::jit

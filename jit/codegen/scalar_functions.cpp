// exp and log of one number. It can branch and look things up, so a table of 128 entries leaves only a short
// polynomial, and the unusual arguments go to a call.

#include "jit/codegen/scalar_functions.hpp"

#include <cmath>
#include <numbers>

#include "jit/codegen/lanes.hpp"
#include "jit/runtime/helpers.hpp"

namespace vecfuse::jit {
namespace {

using ir::elementary::kLn2High;
using ir::elementary::kLn2Low;
using ir::elementary::kRounder;

constexpr int kIndexBits = 7;
constexpr int kEntries = 1 << kIndexBits;
/// Moves an index between the lowest bits of a double and the highest of its fraction.
constexpr int kIndexShift = 52 - kIndexBits;

using Column = std::array<double, kEntries>;

/// 2^(j / 128) is `root (1 + excess)`.
struct ExpTable {
  ExpTable() {
    for (int j = 0; j < kEntries; ++j) {
      const long double exact = std::exp2(static_cast<long double>(j) / kEntries);
      const auto root = static_cast<double>(exact);
      excess[j] = static_cast<double>(exact / root - 1);
      root_less_index[j] = std::bit_cast<double>(std::bit_cast<std::int64_t>(root) - (std::int64_t{j} << kIndexShift));
    }
  }

  Column root_less_index{};  ///< Adding the bits of 128 k + j, shifted, gives 2^k times the root.
  Column excess{};
};

/// A number of 8 bits near 1 / (1 + j / 128), and its logarithm negated. The high part adds to k kLn2High exactly.
struct LogTable {
  LogTable() {
    for (int j = 0; j < kEntries; ++j) {
      reciprocal[j] = std::round(256.0 * kEntries / (kEntries + j)) / 256;
      const long double exact = -std::log(static_cast<long double>(reciprocal[j]));
      high[j] = ir::elementary::rounded(static_cast<double>(exact), 0x1p-32);
      low[j] = static_cast<double>(exact - high[j]);
    }
  }

  Column reciprocal{};
  Column high{};
  Column low{};
};

class ScalarFunctions {
 public:
  explicit ScalarFunctions(const Lanes::Context& context) : context_(context), writer_(context.writer) {}

  /// For |x| < 700.
  Lanes exp(Lanes x) const {
    static const ExpTable table;
    const Lanes biased = mul_add(x, Lanes(std::numbers::log2e), Lanes(kRounder / kEntries));
    const Lanes k = biased - Lanes(kRounder / kEntries);
    const Lanes r = mul_add(k, Lanes(-kLn2Low), mul_add(k, Lanes(-kLn2High), x));
    const Lanes root = add_bits(look_up(table.root_less_index, biased), shift_bits_left(biased, kIndexShift));
    const Lanes square = r * r;
    const Lanes to_cube = mul_add(square, mul_add(r, Lanes(1.0 / 6), Lanes(0.5)), r + look_up(table.excess, biased));
    return mul_add(root, mul_add(square * square, mul_add(r, Lanes(1.0 / 120), Lanes(1.0 / 24)), to_cube), root);
  }

  /// log(x) + tiny, for x from 2^-1000 to 2^1000.
  Lanes log(Lanes x, Lanes tiny) const {
    static const LogTable table;
    static constexpr std::array kTail{-1.0 / 2, 1.0 / 3, -1.0 / 4, 1.0 / 5, -1.0 / 6, 1.0 / 7};
    // x is near 2^k (1 + j / 128), and the nearest such number has 8 bits.
    const Lanes position = shift_bits_right(add_bits(x, with_bits(std::int64_t{1} << (kIndexShift - 1))), kIndexShift);
    const Lanes exponent = shift_bits_right(position, kIndexBits);
    const Lanes k = add_bits(exponent, Lanes(0x1p52)) - Lanes(0x1p52 + 1023);
    const Lanes reciprocal =
        subtract_bits(add_bits(look_up(table.reciprocal, position), Lanes(1)), shift_bits_left(exponent, 52));
    // x reciprocal - 1, exactly, whether or not the multiplications are fused.
    const Lanes nearest = shift_bits_left(position, kIndexShift);
    const Lanes r = mul_add(x - nearest, reciprocal, mul_add(nearest, reciprocal, Lanes(-1)));
    const Lanes square = r * r;
    const Lanes low = mul_add(k, Lanes(kLn2Low), look_up(table.low, position)) + tiny;
    const Lanes high = mul_add(k, Lanes(kLn2High), look_up(table.high, position));
    const Lanes sum = high + r;
    return sum + mul_add(square, ir::elementary::polynomial(kTail, r, square), ((high - sum) + r) + low);
  }

 private:
  static Lanes with_bits(std::int64_t bits) { return Lanes(std::bit_cast<double>(bits)); }

  /// By the lowest bits of `position`.
  Lanes look_up(const Column& column, Lanes position) const {
    llvm::Value* index =
        writer_.CreateAnd(writer_.CreateBitCast(position.in(context_), writer_.getInt64Ty()), kEntries - 1);
    return {context_, writer_.load(writer_.at(writer_.address_of(column.data()), index))};
  }

  const Lanes::Context& context_;
  Writer& writer_;
};

}  // namespace

llvm::Value* scalar_elementary(Writer& writer, ir::Op op, llvm::Value* x, bool inlines) {
  const bool is_log1p = op == ir::Op::Log1p || op == ir::Op::Log1pUnit;
  const auto call = [&] {
    return writer.call_for_each_lane(is_log1p ? runtime::log1p : ir::scalar_function(op), x, x, nullptr);
  };
  if (!inlines || op == ir::Op::Expm1) return call();

  const Lanes::Context context{writer, x->getType(), nullptr};
  const auto where = [&](Lanes::Mask is_usual, Lanes usual) {
    return writer.if_any(writer.CreateNot(is_usual.bits), usual.in(context), call);
  };
  const auto in_range = [](Lanes u) { return u > Lanes(0x1p-1000) && u < Lanes(0x1p1000); };
  const ScalarFunctions functions(context);
  const Lanes a(context, x);
  if (op == ir::Op::Log) return where(in_range(a), functions.log(a, Lanes(-0.0)));
  if (!is_log1p) return where(abs(a) < Lanes(700), functions.exp(a));
  // What rounding took from the sum goes back in. The call keeps the sign of a zero.
  const Lanes u = Lanes(1) + a;
  return where(in_range(u) && a != Lanes(0), functions.log(u, (a - (u - Lanes(1))) / u));
}

}  // namespace vecfuse::jit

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
constexpr auto kOneBits = std::bit_cast<std::int64_t>(1.0);

/// 2^(j / 128) is `root (1 + excess)`.
struct ExpEntry {
  static ExpEntry at(int j) {
    const long double exact = std::exp2(static_cast<long double>(j) / kEntries);
    const auto root = static_cast<double>(exact);
    return {std::bit_cast<double>(std::bit_cast<std::int64_t>(root) - (std::int64_t{j} << kIndexShift)),
            static_cast<double>(exact / root - 1)};
  }

  double root_less_index;  ///< Adding the bits of 128 k + j, shifted, gives 2^k times the root.
  double excess;
};

/// A number of 8 bits near 1 / (1 + j / 128), and its logarithm negated. The high part adds to k kLn2High exactly.
struct alignas(32) LogEntry {
  static LogEntry at(int j) {
    const double reciprocal = std::round(256.0 * kEntries / (kEntries + j)) / 256;
    const long double exact = -std::log(static_cast<long double>(reciprocal));
    const double high = ir::elementary::rounded(static_cast<double>(exact), 0x1p-32);
    return {
        std::bit_cast<double>(std::bit_cast<std::int64_t>(reciprocal) + (std::int64_t{j} << kIndexShift) + kOneBits),
        high, static_cast<double>(exact - high)};
  }

  double reciprocal_and_index;  ///< Subtracting the bits of 2^k (1 + j / 128) gives 2^-k times the reciprocal.
  double high;
  double low;
};

class ScalarFunctions {
 public:
  ScalarFunctions(const Lanes::Context& context, bool fuses)
      : context_(context), writer_(context.writer), fuses_(fuses) {}

  /// For |x| < 700.
  Lanes exp(Lanes x) const {
    const Lanes biased = mul_add(x, Lanes(std::numbers::log2e), Lanes(kRounder / kEntries));
    const Lanes k = biased - Lanes(kRounder / kEntries);
    const Lanes r = mul_add(k, Lanes(-kLn2Low), mul_add(k, Lanes(-kLn2High), x));
    llvm::Value* entry = look_up<ExpEntry>(bits(biased));
    const Lanes root =
        add_bits(member(entry, offsetof(ExpEntry, root_less_index)), shift_bits_left(biased, kIndexShift));
    const Lanes square = r * r;
    const Lanes linear = r + member(entry, offsetof(ExpEntry, excess));
    const Lanes to_cube = mul_add(square, mul_add(r, Lanes(1.0 / 6), Lanes(0.5)), linear);
    return mul_add(root, mul_add(square * square, mul_add(r, Lanes(1.0 / 120), Lanes(1.0 / 24)), to_cube), root);
  }

  /// Whether x is from 2^-1000 to 2^1000, by one comparison of integers.
  llvm::Value* suits_log(Lanes x) const {
    constexpr auto kLeast = std::bit_cast<std::int64_t>(0x1p-1000);
    return writer_.CreateICmpULT(writer_.CreateSub(bits(x), writer_.integer(kLeast)),
                                 writer_.integer(std::bit_cast<std::int64_t>(0x1p1000) - kLeast));
  }

  /// log(x) + tiny
  Lanes log(Lanes x, Lanes tiny) const {
    static constexpr std::array kTail{-1.0 / 2, 1.0 / 3, -1.0 / 4, 1.0 / 5, -1.0 / 6, 1.0 / 7};
    // 128 k + j for the nearest number of the form 2^k (1 + j / 128).
    constexpr std::int64_t kHalfStep = std::int64_t{1} << (kIndexShift - 1);
    llvm::Value* position =
        writer_.CreateAShr(writer_.CreateAdd(bits(x), writer_.integer(kHalfStep - kOneBits)), kIndexShift);
    const Lanes k(context_, writer_.CreateSIToFP(writer_.CreateAShr(position, kIndexBits), context_.type));
    const Lanes nearest = add_bits(with_bits(writer_.CreateShl(position, kIndexShift)), Lanes(1));
    llvm::Value* entry = look_up<LogEntry>(position);
    const Lanes reciprocal = subtract_bits(member(entry, offsetof(LogEntry, reciprocal_and_index)), nearest);
    // Both forms are exact, since the reciprocal is short.
    const Lanes r =
        fuses_ ? mul_add(x, reciprocal, Lanes(-1)) : (x - nearest) * reciprocal + (nearest * reciprocal - Lanes(1));
    const Lanes square = r * r;
    const Lanes low = mul_add(k, Lanes(kLn2Low), member(entry, offsetof(LogEntry, low))) + tiny;
    const Lanes high = mul_add(k, Lanes(kLn2High), member(entry, offsetof(LogEntry, high)));
    const Lanes sum = high + r;
    return sum + mul_add(square, ir::elementary::polynomial(kTail, r, square), ((high - sum) + r) + low);
  }

 private:
  llvm::Value* bits(Lanes x) const { return writer_.CreateBitCast(x.in(context_), writer_.getInt64Ty()); }
  Lanes with_bits(llvm::Value* bits) const { return {context_, writer_.CreateBitCast(bits, context_.type)}; }

  /// The address of an entry, by the lowest bits of `position`.
  template <class Entry>
  llvm::Value* look_up(llvm::Value* position) const {
    static const auto table = [] {
      std::array<Entry, kEntries> entries{};
      for (int j = 0; j < kEntries; ++j) entries[j] = Entry::at(j);
      return entries;
    }();
    llvm::Value* offset = writer_.CreateMul(writer_.CreateAnd(position, kEntries - 1), writer_.getInt64(sizeof(Entry)));
    return writer_.CreateGEP(writer_.getInt8Ty(), writer_.address_of(table.data()), offset);
  }

  Lanes member(llvm::Value* entry, std::size_t offset) const {
    return {context_, writer_.load(writer_.CreateConstGEP1_64(writer_.getInt8Ty(), entry, offset))};
  }

  const Lanes::Context& context_;
  Writer& writer_;
  bool fuses_;
};

}  // namespace

llvm::Value* scalar_elementary(Writer& writer, const Host& host, ir::Op op, llvm::Value* x, bool inlines) {
  const bool is_log1p = op == ir::Op::Log1p || op == ir::Op::Log1pUnit;
  const auto call = [&] {
    return writer.call_for_each_lane(is_log1p ? runtime::log1p : ir::scalar_function(op), {x, x, x}, nullptr);
  };
  if (!inlines || op == ir::Op::Expm1) return call();

  const Lanes::Context context{writer, x->getType(), nullptr};
  const auto where = [&](llvm::Value* is_usual, Lanes usual) {
    return writer.if_any(writer.CreateNot(is_usual), usual.in(context), call);
  };
  const ScalarFunctions functions(context, host.has_fma);
  const Lanes a(context, x);
  if (op == ir::Op::Log) return where(functions.suits_log(a), functions.log(a, Lanes(-0.0)));
  if (!is_log1p) return where((abs(a) < Lanes(700)).bits, functions.exp(a));
  // What rounding took from the sum goes back in, and so does the sign of a zero.
  const Lanes u = Lanes(1) + a;
  llvm::Value* logarithm = functions.log(u, (a - (u - Lanes(1))) / u).in(context);
  return where(functions.suits_log(u), {context, writer.CreateCopySign(logarithm, x)});
}

}  // namespace vecfuse::jit

// Library functions as builder code without branches, which runs in vectors. The bounds of docs/numbers.md hold
// whether or not multiplications are fused, since every product that must be exact is one of two short numbers.

#include <cmath>
#include <numbers>
#include <optional>

#include "ir/math/elementary.hpp"
#include "ir/math/special_series.hpp"
#include "ir/passes/passes.hpp"
#include "ir/vector/gamma.hpp"
#include "ir/vector/replace.hpp"
#include "ir/vector/whole_power.hpp"

namespace vecfuse::ir {
namespace {

using elementary::rounded;
using special::polynomial;

/// Keeps a NaN.
Value within(Value x, double low, double high) { return elementary::at_most(elementary::at_least(x, low), high); }

constexpr double kLargestAngle = 1e6;
/// The first three parts have 30 bits each.
constexpr std::array kPi{0x1.921fb54p+1, 0x1.10b46118p-29, 0x1.313198ap-60, 0x1.701b839a25205p-91};

/// sin(x - turns * pi), negated if `parity` is odd, where that angle is at most pi / 2 in size.
Value reduced_sine(Value x, Value turns, Value parity) {
  // A Chebyshev fit of (sin(r) / r - 1) / r^2, as a function of r^2.
  static constexpr std::array kSineTail{-0x1.5555555555555p-3,  0x1.1111111111111p-7,   -0x1.a01a01a01a00dp-13,
                                        0x1.71de3a556b9b6p-19,  -0x1.ae64567e733b2p-26, 0x1.612460b6aaec1p-33,
                                        -0x1.ae7ee3a7cf98ep-41, 0x1.9507ff1725de6p-49,  -0x1.275f308bdf987p-57};
  Value r = x;
  for (const double part : kPi) r = r - turns * part;
  // Rounding could take a peak past 1, and sqrt(1 - cos(x)) to NaN.
  const Value sine = within(r + r * (r * r * polynomial(kSineTail, r * r)), -1, 1);
  return select(rounded(parity, 2) == parity, sine, -sine);
}

Value sine(Value x) {
  const Value turns = rounded(x * std::numbers::inv_pi);
  return select(x == 0, x, reduced_sine(x, turns, turns));
}

Value cosine(Value x) {
  const Value below = rounded(x * std::numbers::inv_pi + 0.5);
  return reduced_sine(x, below - 0.5, below);
}

Value tangent(Value x) {
  // Lambert's continued fraction, which is tan(r) = r (1 + r^2 above) / (1 + r^2 below) up to pi / 4.
  constexpr double kUnit = 34459425;
  static constexpr std::array kAbove{-4729725 / kUnit, 135135 / kUnit, -990 / kUnit, 1 / kUnit};
  static constexpr std::array kBelow{-16216200 / kUnit, 945945 / kUnit, -13860 / kUnit, 45 / kUnit};
  const Value turns = rounded(x * std::numbers::inv_pi, 0.5);
  // The slope magnifies the rounding of the angle, so only the last step may round.
  const Value first = x - turns * kPi[0];
  const Value step = turns * kPi[1];
  const Value second = first - step;
  const Value r = second + (((first - second) - step) - turns * kPi[2]) - turns * kPi[3];
  const Value above = r + r * (r * r * polynomial(kAbove, r * r));
  const Value below = 1 + r * r * polynomial(kBelow, r * r);
  const Value is_whole = rounded(turns) == turns;
  return select(x == 0, x, select(is_whole, above, -below) / select(is_whole, below, above));
}

Value arctangent(Value x) {
  // A Chebyshev fit of (atan(t) / t - 1) / t^2 as a function of t^2, for |t| <= 1/2.
  static constexpr std::array kTail{
      -0x1.5555555555555p-2, 0x1.99999999998e1p-3,  -0x1.2492492488296p-3, 0x1.c71c71c01b24cp-4,  -0x1.745d16026efd7p-4,
      0x1.3b138e6372dcap-4,  -0x1.110ea50256abfp-4, 0x1.e1a7b2562efc5p-5,  -0x1.ad44da04adea3p-5, 0x1.7b20b751c966ap-5,
      -0x1.37d750492dd9bp-5, 0x1.99b4e0c058248p-6,  -0x1.2dfbaab9786efp-7};
  const Value a = abs(x);
  const auto by_range = [&](Value low, Value middle, Value high) {
    return select(a < 0.5, low, select(a > 2, high, middle));
  };
  const Value t = by_range(a, a - 1, -1) / by_range(1, a + 1, a);
  const Value magnitude = by_range(0, std::numbers::pi / 4, std::numbers::pi / 2) +
                          (t + t * (t * t * special::paired_polynomial(kTail, t * t)));
  return select(x == 0, x, select(x < 0, -magnitude, magnitude));
}

// Where erf rounds to 1, and erfc to 0. Between them the tail comes to subnormals, which are slow.
constexpr double kSaturates = 6;
constexpr double kUnderflows = 28;

/// erfc(a), from 0 to kUnderflows.
Value tail_of_erf(Value a) {
  // exp(-a^2) / erfc(a) is 1 + a (sqrt(pi) - u(a)). This is a minimax fit of u up to kUnderflows.
  static constexpr std::array kAbove{
      0.6440746838100031,  1.2525192029641612,   1.210171498417438,     0.7467137726180606,    0.32113161464069795,
      0.09938665941742485, 0.022122158350017233, 0.0034245840384625045, 0.0003368628239488855, 1.6260864062463496e-05};
  static constexpr std::array kBelow{1.0000000000000000,    2.3689158820429346,    2.778628723350327,
                                     2.087312642644581,     1.1021649355730292,    0.42562373614689303,
                                     0.1216019962227716,    0.025418595754469718,  0.0037358921968463055,
                                     0.0003512736394996827, 1.6260864062546804e-05};
  constexpr double kSqrtPi = 0x1.c5bf891b4ef6bp+0;
  constexpr double kShortSqrtPi = 0x1.c5bf89p+0;
  // With the short `high`, the exponent and the main part of the divisor are exact.
  const Value high = rounded(a, 0x1p-21);
  const Value low = a - high;
  const Value main_part = 1 + high * kShortSqrtPi;
  const Value correction =
      (low * kSqrtPi + high * (kSqrtPi - kShortSqrtPi)) - a * (polynomial(kAbove, a) / polynomial(kBelow, a));
  // What the exponent lacks of a^2 goes to the divisor.
  const Value rest = low * (a + high);
  const Value growth = rest * polynomial(std::array{1.0, 1.0 / 2, 1.0 / 6}, rest);
  return apply(Op::ExpNonPositive, -(high * high)) / (main_part + (correction + growth * (main_part + correction)));
}

Value complementary_error_function(Value x) {
  const Value tail = tail_of_erf(abs(within(x, -kSaturates, kUnderflows)));
  return select(x < 0, 2 - tail, tail);
}

Value error_function(Value x) {
  // A Chebyshev fit of erf(x) / x - 1 as a function of x^2, up to 1.
  static constexpr std::array kNearZero{0.12837916709551256,     -0.37612638903183543,   0.11283791670945006,
                                        -0.02686617064323777,    0.0052239776071164225,  -0.0008548325975389692,
                                        0.00012055294904839707,  -1.492473690741966e-05, 1.6447424703317362e-06,
                                        -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10};
  const Value magnitude = 1 - tail_of_erf(abs(within(x, -kSaturates, kSaturates)));
  return select(abs(x) < 1, x + x * polynomial(kNearZero, x * x), select(x < 0, -magnitude, magnitude));
}

/// The nearest number of 53 - `dropped` bits, by Veltkamp's splitting.
Value shortened(Value x, int dropped) {
  const Value spread = x * (std::ldexp(1.0, dropped) + 1);
  return spread - (spread - x);
}

/// exp(y log|base|) with twice the usual precision in the exponent. The logarithm of a base that is a scalar, or data,
/// leaves the loop.
Value power(Value base, Value y, Value called) {
  const Value x = abs(base);
  // The logarithm's last error is multiplied by y.
  constexpr double kLargestExponent = 64;
  constexpr double kStaysNormal = 680;
  const Value log_high = rounded(log(x), 0x1p-17);
  const Value log_low = apply(Op::LogLess, x, log_high);
  const Value y_high = rounded(y, 0x1p-18);
  const Value exact = y_high * log_high;
  const Value rest = (y - y_high) * log_high + y * log_low;
  const Value exponent = exact + rest;
  const Value rough = exp(exponent);
  // With an exponent of 1 the power is exact for every base.
  const Value result = select(y == 1, x, rough + rough * ((exact - exponent) + rest));
  // A power that is exact must come out so. That takes a short exponent, and a short base or else a short root of it.
  const Value is_short = shortened(x, 13) == x || abs(shortened(result, 26) - result) <= 0x1p-50 * result;
  const Value may_be_exact = y_high == y && y != 0 && is_short;
  const Value suits = x >= std::numeric_limits<double>::min() && abs(y) <= kLargestExponent && !may_be_exact;
  const Value in_range = select(suits, abs(exponent), kStaysNormal) < kStaysNormal;
  // A negative base has only whole powers, and the odd ones keep its sign.
  const Value is_whole = rounded(y) == y;
  const Value is_odd = is_whole && rounded(y, 2) != y;
  const Value with_sign = select(base == 0, select(is_odd, base, 0), select(is_odd && base < 0, -result, result));
  return select(select(base == 0, y > 0 && y <= kLargestExponent, in_range && (is_whole || base > 0)), with_sign,
                called);
}

/// A logarithm to another base. Near a whole number it is the library's, which is exact at the powers of the base.
Value scaled_log(Value x, double scale, Value called) {
  const Value result = log(x) * scale;
  return select(abs(result - rounded(result)) > 1e-11, result, called);
}

Value inlined(Op op, Value a, Value b, Value called, bool fuses) {
  const std::optional<double> constant = constant_of(b);
  switch (op) {
    case Op::Log2: return scaled_log(a, std::numbers::log2e, called);
    case Op::Log10: return scaled_log(a, std::numbers::log10e, called);
    case Op::Sin: return select(abs(a) < kLargestAngle, sine(a), called);
    case Op::Cos: return select(abs(a) < kLargestAngle, cosine(a), called);
    case Op::Tan: return select(abs(a) < kLargestAngle, tangent(a), called);
    case Op::Atan: return arctangent(a);
    case Op::Erf: return error_function(a);
    case Op::Erfc: return complementary_error_function(a);
    case Op::Lgamma: return select(a > 0, positive_lgamma(a), called);
    case Op::Polygamma: return select(a > 0, positive_polygamma(a, static_cast<int>(constant.value_or(0))), called);
    case Op::Lbeta: {
      // Beside a small argument, the logarithm of a huge one would cancel.
      const auto is_usual = [](Value x) { return x > 1e-300 && x < 1e9; };
      return select(is_usual(a) && is_usual(b), positive_lbeta(a, b), called);
    }
    case Op::Pow:
      if (fuses && constant && *constant == std::floor(*constant) && std::abs(*constant) <= kLargestWholePower)
        return whole_power(a, *constant, called);
      return power(a, b, called);
    default: return called;
  }
}

bool may_inline(const Node& node) {
  return node.calls_for_each_row() && node.varies && node.exactness != Exactness::Library;
}

}  // namespace

Program inline_calls(const Program& program, bool fuses) {
  return replace_nodes(program, may_inline, [fuses](const Node& node, Value a, Value b, Value c) {
    return inlined(node.op, a, b, apply(node.op, a, b, c), fuses);
  });
}

}  // namespace vecfuse::ir

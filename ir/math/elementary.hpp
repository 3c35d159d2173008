#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>

// exp, log and their kin, branch-free and written once over a vector type V (see evaluate.hpp): on xsimd batches they
// compute, and on the JIT's values they emit code. They hold their error bounds whether or not mul_add is fused.
// The polynomials are Chebyshev fits in 60-digit arithmetic, lowest order first.
namespace vecfuse::ir::elementary {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
/// Adding this rounds to a whole number, and leaves that number in the low bits.
inline constexpr double kRounder = 0x1.8p52;
/// log(2) in two parts; the first times an exponent is exact.
inline constexpr double kLn2High = 0x1.62e42feep-1;
inline constexpr double kLn2Low = 0x1.a39ef35793c76p-33;

/// (exp(r) - 1 - r) / r^2 for |r| <= log(2) / 2.
inline constexpr std::array kExpTail{
    0x1.0000000000001p-1,  0x1.5555555555556p-3,  0x1.5555555553d63p-5,  0x1.11111111109b3p-7,  0x1.6c16c1788bd90p-10,
    0x1.a01a01a7c41d5p-13, 0x1.a019b90d2ae7ap-16, 0x1.71de0dae63bb3p-19, 0x1.289185613a3d6p-22, 0x1.af38a9b0ec855p-26};
/// (2 atanh(s) / s - 2) / s^2 as a function of s^2, for |s| <= 0.1716 and for |s| <= 1/3.
inline constexpr std::array kAtanhTail{0x1.5555555555558p-1, 0x1.99999999952d7p-2, 0x1.2492492df281ap-2,
                                       0x1.c71c62e3f11e6p-3, 0x1.7462b51cb66b1p-3, 0x1.39fe51a7c18f9p-3,
                                       0x1.2b5900de53b32p-3};
inline constexpr std::array kWideAtanhTail{
    0x1.5555555555555p-1, 0x1.999999999a3ddp-2, 0x1.24924923d44c6p-2, 0x1.c71c727143318p-3, 0x1.745cf0b0e03bdp-3,
    0x1.3b18b294bebf9p-3, 0x1.10ac75dc602b1p-3, 0x1.eb905e8575054p-4, 0x1.687a6e7c95176p-4, 0x1.4b0a26c5f2aefp-3};

/// Horner's rule on the even and the odd terms side by side, which halves the chain of dependent operations.
template <class V, std::size_t N>
[[gnu::always_inline]] inline V polynomial(const std::array<double, N>& coefficients, V x, V x_squared) {
  std::array parts{V(coefficients[(N - 1) / 2 * 2]), V(coefficients[N / 2 * 2 - 1])};
#pragma GCC unroll 16
  for (int k = N - 3; k >= 0; --k) parts[k % 2] = mul_add(parts[k % 2], x_squared, V(coefficients[k]));
  return mul_add(parts[1], x, parts[0]);
}

/// x = k log(2) + r, and exp(r) = 1 + high + tail.
template <class V>
struct ExpReduction {
  V k;
  V biased_k;  ///< k + bias + kRounder
  V high;
  V tail;
};

template <class V>
[[gnu::always_inline]] inline ExpReduction<V> reduce_exp(V x, double bias) {
  const V biased_k = mul_add(x, V(std::numbers::log2e), V(kRounder + bias));
  const V k = biased_k - V(kRounder + bias);
  const V high = mul_add(k, V(-kLn2High), x);
  const V low = k * V(-kLn2Low);
  const V r = high + low;
  const V r_squared = r * r;
  return {k, biased_k, high, mul_add(r_squared, polynomial(kExpTail, r, r_squared), low)};
}

/// The nearest multiple of `unit`, a power of two.
template <class V>
V rounded(V x, double unit = 1) {
  return (x + V(kRounder * unit)) - V(kRounder * unit);
}

/// Not every instruction set has an instruction for this.
template <class V>
[[gnu::always_inline]] inline V floor(V x) {
  const V shift = select(x < V(0), V(-0x1p52), V(0x1p52));
  const V nearest = (x + shift) - shift;
  return select(abs(x) < V(0x1p52) && x != V(0), select(x < nearest, nearest - V(1), nearest), x);
}

/// 2^(n - 1023) from n + kRounder.
template <class V>
V power_of_two(V biased) {
  return shift_bits_left(biased, 52);
}

// Comparisons with a NaN are false, so these two let it through.
template <class V>
V at_least(V x, double bound) {
  return select(V(bound) > x, V(bound), x);
}
template <class V>
V at_most(V x, double bound) {
  return select(V(bound) < x, V(bound), x);
}

template <class V>
[[gnu::always_inline]] inline V exp(V x) {
  const auto [k, biased_k, high, tail] = reduce_exp(at_most(at_least(x, -746), 710), 0);
  // 2^k in two halves, since it may be too large or too small for a normal number.
  const V half = mul_add(k, V(0.5), V(kRounder + 1023));
  const V other_half = (biased_k - half) + V(kRounder + 2 * 1023);
  return (V(1) + (high + tail)) * power_of_two(half) * power_of_two(other_half);
}

template <class V>
[[gnu::always_inline]] inline V exp_non_positive(V x) {
  const auto [k, biased_k, high, tail] = reduce_exp(at_least(x, -746), 1023 + 64);
  return mul_add(high + tail, V(0x1p-64), V(0x1p-64)) * power_of_two(biased_k);
}

template <class V>
[[gnu::always_inline]] inline V expm1(V x) {
  // Works on half the result, as 2^k overflows a little before the result does.
  const auto [k, biased_k, high, tail] = reduce_exp(at_most(at_least(x, -40), 710), 1022);
  const V scale = power_of_two(biased_k);
  const V half = mul_add(scale, tail, mul_add(scale, high, scale - V(0.5)));
  return select(abs(x) < V(0x1p-60), x, half + half);
}

/// log(1 + f) - f, from log(1 + f) = 2 atanh(s) with s = f / (2 + f). Adding the exact f last hides the rounding of s.
template <class V, std::size_t N>
[[gnu::always_inline]] inline V log1p_correction(V f, const std::array<double, N>& atanh_tail) {
  const V s = f / (V(2) + f);
  const V z = s * s;
  return s * mul_add(z, polynomial(atanh_tail, z, z * z), -f);
}

/// A positive normal x as 2^k m, with m between sqrt(1/2) and sqrt(2).
template <class V>
struct LogReduction {
  V k;
  V m;
};

template <class V>
[[gnu::always_inline]] inline LogReduction<V> reduce_log(V x) {
  // Adding the distance in bits from sqrt(1/2) to 1 carries into the exponent just where m would pass sqrt(2).
  constexpr auto kDistance = std::bit_cast<std::uint64_t>(1.0) - std::bit_cast<std::uint64_t>(std::numbers::sqrt2 / 2);
  const V exponent = shift_bits_right(add_bits(x, V(std::bit_cast<double>(kDistance))), 52);
  const V k = add_bits(exponent, V(0x1p52)) - V(0x1p52 + 1023);
  return {k, add_bits(subtract_bits(x, shift_bits_left(exponent, 52)), V(1))};
}

template <class V>
[[gnu::always_inline]] inline V log_from_parts(V k, V f) {
  return mul_add(k, V(kLn2High), f + mul_add(k, V(kLn2Low), log1p_correction(f, kAtanhTail)));
}

/// `result` where x is positive and finite, and the logarithm's special values elsewhere.
template <class V>
[[gnu::always_inline]] inline V with_log_limits(V x, V result) {
  return select(x > V(0), select(x < V(kInfinity), result, x), select(x == V(0), V(-kInfinity), V(kNan)));
}

template <class V>
[[gnu::always_inline]] inline V log(V x) {
  const auto subnormal = x < V(std::numeric_limits<double>::min());
  const auto [k, m] = reduce_log(select(subnormal, x * V(0x1p54), x));
  return with_log_limits(x, log_from_parts(select(subnormal, k - V(54), k), m - V(1)));
}

template <class V>
[[gnu::always_inline]] inline V log1p(V x) {
  const V u = V(1) + x;
  const auto [k, m] = reduce_log(u);
  // What rounding took from 1 + x goes back in, scaled as m is. Past 2^64 it no longer matters.
  const V lost = x - (u - V(1));
  const V f = mul_add(lost, power_of_two(V(kRounder + 1023) - at_most(k, 64)), m - V(1));
  return with_log_limits(u, select(x == V(0), x, log_from_parts(k, f)));
}

/// log(x) - near for a positive normal x, where `near` is a multiple of 2^-32 within about 1e-5 of the logarithm.
template <class V>
[[gnu::always_inline]] inline V log_less(V x, V near) {
  const auto [k, m] = reduce_log(x);
  const V f = m - V(1);
  // s = f / (2 + f) in two parts. The first is short, so what it leaves of f can be found exactly.
  const V reciprocal = V(1) / (V(2) + f);
  const V s_high = rounded(f * reciprocal, 0x1p-24);
  const V f_high = rounded(f, 0x1p-26);
  const V left = neg_mul_add(s_high, f - f_high, neg_mul_add(s_high, f_high, neg_mul_add(s_high, V(2), f)));
  const V s_low = left * reciprocal;
  const V s = s_high + s_low;
  const V z = s * s;
  const V tail = mul_add(s * z, polynomial(kWideAtanhTail, z, z * z), mul_add(k, V(kLn2Low), s_low + s_low));
  return mul_add(s_high, V(2), mul_sub(k, V(kLn2High), near)) + tail;
}

template <class V>
[[gnu::always_inline]] inline V log1p_unit(V x) {
  return x + log1p_correction(x, kWideAtanhTail);
}

}  // namespace vecfuse::ir::elementary

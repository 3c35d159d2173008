#pragma once

#include <array>
#include <cmath>
#include <cstddef>

#include "ir/math/elementary.hpp"
#include "ir/math/special.hpp"

// Formulas of the special functions, written once over a type T. On numbers they compute, and on a program's values
// they write code without branches.
namespace vecfuse::ir::special {

using elementary::kInfinity;
using elementary::kNan;
using std::log;
using std::log1p;

auto select(bool condition, auto if_true, auto if_false) { return condition ? if_true : if_false; }

/// A select between two computations. On numbers only one of them runs.
auto branch(bool condition, auto if_true, auto if_false) { return condition ? if_true() : if_false(); }
auto branch(auto condition, auto if_true, auto if_false) { return select(condition, if_true(), if_false()); }

/// Stirling's series and its derivatives, cut off as below, are exact to double precision from this argument up.
inline constexpr int kAsymptoticFrom = 10;

inline constexpr double kHalfLogTwoPi = 0.91893853320467274178;

/// The Bernoulli numbers B(2), B(4), ...
inline constexpr std::array kBernoulli{1.0 / 6,       -1.0 / 30, 1.0 / 42,      -1.0 / 30,    5.0 / 66,
                                       -691.0 / 2730, 7.0 / 6,   -3617.0 / 510, 43867.0 / 798};

/// B(m) / divisor(m) for m = 2, 4, ...
template <class Divisor>
constexpr auto bernoulli_over(Divisor divisor) {
  auto series = kBernoulli;
  for (std::size_t i = 0; i < series.size(); ++i) series[i] /= divisor(2 * static_cast<double>(i + 1));
  return series;
}

/// lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + series(1 / x^2) / x
inline constexpr auto kLgammaSeries = bernoulli_over([](double m) { return m * (m - 1); });
/// digamma(x) = log(x) - 1 / (2 x) - series(1 / x^2) / x^2
inline constexpr auto kDigammaSeries = bernoulli_over([](double m) { return m; });

/// By Horner's rule. The constant term comes first.
template <class T>
T polynomial(const auto& coefficients, const T& x) {
  T total = coefficients.back();
  for (std::size_t i = coefficients.size() - 1; i-- > 0;) total = total * x + coefficients[i];
  return total;
}

/// The even and the odd terms side by side, which halves the wait for the result.
template <class T, std::size_t N>
T paired_polynomial(const std::array<double, N>& coefficients, T x) {
  const T square = x * x;
  std::array<T, 2> parts{coefficients[(N - 1) / 2 * 2], coefficients[N / 2 * 2 - 1]};
  for (std::size_t k = N - 2; k-- > 0;) parts[k % 2] = parts[k % 2] * square + coefficients[k];
  return parts[1] * x + parts[0];
}

// The next two hold from x = 1 up, to 1e-17 absolute. Each rational function interpolates its target at the 17
// Chebyshev points of 0 < 1 / x < 1.

/// lgamma(x) - ((x - 1/2) log(x) - x + log(2 pi) / 2)
template <class T>
T stirling_remainder(const T& x) {
  static constexpr std::array kAbove{0.0833333333333336, 0.4985541307054524,  1.531506005053258,
                                     2.705366179293486,  2.9002700851920804,  1.7827138381800582,
                                     0.5451115012023234, 0.04666200947109932, 0.00027885026345289673};
  static constexpr std::array kBelow{1.00000000000000,   5.982649568467385,  18.41140539377133,
                                     32.66381581242564,  35.40743052138553,  22.42438539526327,
                                     7.5533495034733384, 1.0393189604134943, 0.03791732124619568};
  const T t = 1 / x;
  return t * polynomial(kAbove, t) / polynomial(kBelow, t);
}

inline constexpr std::array kDigammaAbove{0.08333333333333567, 0.5539468782719149,  1.9197921255485055,
                                          3.8955392371622826,  4.905576214658799,   3.6441274527008356,
                                          1.3889368993086348,  0.14606350693132994, 0.00018602095463963678};
inline constexpr std::array kDigammaBelow{1.00000000000000,  6.647362539279467,  23.137505504869353,
                                          47.41120717452064, 61.13304426864786,  48.15413717633486,
                                          21.7284583656804,  4.6452484389383715, 0.31592088051073586};

/// log(x) - digamma(x)
template <class T>
T digamma_remainder(T x) {
  const T t = 1 / x;
  return t * (0.5 + t * polynomial(kDigammaAbove, t) / polynomial(kDigammaBelow, t));
}

template <class T>
T positive_digamma(T x) {
  const T from_one = select(x < 1, x + 1, x);
  return log(from_one) - digamma_remainder(from_one) - select(x < 1, 1 / x, 0);
}

/// By Euler-Maclaurin, the polygamma of order n > 0 at a large 1 / t has the size (n - 1)! t^n (1 + t series).
template <class T>
T polygamma_series(T t, double n) {
  auto series = kBernoulli;
  double factor = 1;
  double m = 0;
  for (double& coefficient : series) {
    factor *= (n + m) * (n + m + 1) / ((m + 1) * (m + 2));
    coefficient *= factor;
    m += 2;
  }
  return 0.5 * n + t * polynomial(series, t * t);
}

/// lbeta(p, q) for p <= q, or a p that is NaN.
template <class T>
T ordered_lbeta(T p, T q) {
  // Stirling's formula, with the large terms that cancel taken out beforehand.
  const auto by_stirling = [&] {
    const T remainders = stirling_remainder(q) - stirling_remainder(p + q);
    const T log_growth = log1p(p / q);
    const auto one_small = [&] { return (lgamma(p) - p * log(q)) + (remainders + (p - (p + q - 0.5) * log_growth)); };
    const auto both_large = [&] {
      const T constant = kHalfLogTwoPi + stirling_remainder(p) + remainders;
      return (constant - 0.5 * log(q) - q * log_growth) - (p - 0.5) * log1p(q / p);
    };
    return branch(p < 1, one_small, both_large);
  };
  const auto both_small = [&] { return lgamma(p) + (lgamma(q) - lgamma(p + q)); };
  const auto general = [&] { return branch(q < 1, both_small, by_stirling); };
  // B(x, 1) is 1 / x, which makes the uniform beta density exactly 0.
  const T finite = branch(p == 1 || q == 1, [&] { return 0 - log(p * q); }, general);
  return select(p > 0, select(q == kInfinity, -kInfinity, finite), select(p == 0, kInfinity, kNan));
}

}  // namespace vecfuse::ir::special

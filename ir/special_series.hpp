#pragma once

#include <array>
#include <cstddef>

// Series shared by the scalar special functions and by the builder code for their slopes.
namespace vecfuse::ir::special {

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

/// By Horner's rule, on numbers or builder values. The constant term comes first.
template <class T, std::size_t N>
T polynomial(const std::array<double, N>& coefficients, T x) {
  T total = coefficients.back();
  for (std::size_t i = N - 1; i-- > 0;) total = total * x + coefficients[i];
  return total;
}

}  // namespace vecfuse::ir::special

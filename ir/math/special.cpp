#include "ir/math/special.hpp"

#include <algorithm>
#include <cmath>

#include "ir/math/special_series.hpp"

namespace vecfuse::ir::special {
namespace {

template <class T>
T positive_trigamma(T x) {
  const int steps = x < kAsymptoticFrom ? kAsymptoticFrom - static_cast<int>(x) : 0;
  const T t = 1 / (x + steps);
  T total = t + t * t * polygamma_series(t, 1);
  for (int k = steps; k-- > 0;) total += 1 / (x + k) / (x + k);
  return total;
}

// (n - 1)! / x^n, though either may overflow by itself.
long double factorial_over_power(long double x, double n) {
  constexpr int kLongestProduct = 1000;
  if (n > kLongestProduct) return std::exp(lgamma(n) - n * std::log(x));
  long double product = 1 / x;
  for (int k = 1; k < n; ++k) product *= k / x;
  return product;
}

// n! times the sum of (x + k)^-(n + 1) over k >= 0, by Euler-Maclaurin. The power magnifies the rounding of x + k,
// hence long double; only third and higher derivatives of lgamma come here.
long double polygamma_magnitude(long double x, double n) {
  const long double scale = factorial_over_power(x, n);
  if (scale == 0 || std::isinf(scale)) return scale;
  // An order too high to reach the series within this many terms makes them vanish first.
  constexpr int kMostTerms = 128;
  const auto terms = static_cast<int>(std::clamp<long double>(std::ceil(kAsymptoticFrom + 2 * n - x), 0, kMostTerms));
  long double total = 0;
  for (int k = 0; k < terms; ++k) {
    const long double term = n / (x + k) * std::pow(x / (x + k), n);
    total += term;
    if (term < 1e-20L * total) return scale * total;
  }
  const long double at = x + terms;
  return scale * (total + (1 + polygamma_series(1 / at, n) / at) * std::pow(x / at, n));
}

bool is_odd(double n) { return std::fmod(n, 2) == 1; }

template <class T>
T positive_polygamma(T x, double order) {
  if (order == 0) return positive_digamma(x);
  if (order == 1) return positive_trigamma(x);
  return static_cast<T>((is_odd(order) ? 1 : -1) * polygamma_magnitude(x, order));
}

}  // namespace

double erfc(double x) {
  // Here the C libraries that descend from fdlibm subtract from a constant, and lose more than 4 ULP.
  if (x > 0.75 && x < 1.25) return static_cast<double>(std::erfc(static_cast<long double>(x)));
  return std::erfc(x);
}

double lgamma(double x) {
  int sign = 0;
  return ::lgamma_r(x, &sign);
}

double polygamma(double x, double order) {
  if (std::isnan(x) || x == -kInfinity || order < 0 || order != std::floor(order) || std::isinf(order)) return kNan;
  if (x > 0) return positive_polygamma(x, order);
  const bool odd = is_odd(order);
  // At a pole of even order the two sides disagree, and only a zero tells by its sign which one is meant.
  if (x == 0 && !odd) return -1 / x;
  if (x == std::floor(x)) return odd ? kInfinity : kNan;
  // By the reflection formula, f(x) - (-1)^order f(1 - x) has period 1. Its terms can cancel, hence long double.
  const long double wide = x;
  const double sign = odd ? -1 : 1;
  const long double periodic =
      positive_polygamma(wide - std::floor(x), order) - sign * positive_polygamma(std::ceil(x) - wide, order);
  return static_cast<double>(periodic + sign * positive_polygamma(1 - wide, order));
}

double lbeta(double a, double b) {
  return std::isunordered(a, b) ? kNan : ordered_lbeta(std::min(a, b), std::max(a, b));
}

}  // namespace vecfuse::ir::special

#include "ir/math/special.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "ir/math/special_series.hpp"

namespace vecfuse::ir::special {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

template <class T>
T positive_digamma(T x) {
  if (x < 1) return positive_digamma(x + 1) - 1 / x;
  return std::log(x) - digamma_remainder(x);
}

template <class T>
T positive_trigamma(T x) {
  const int steps = x < kAsymptoticFrom ? kAsymptoticFrom - static_cast<int>(x) : 0;
  const T t = 1 / (x + steps);
  T total = t + t * t * (0.5 + t * polynomial(kBernoulli, t * t));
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
  long double tail = 1 + n / (2 * at);
  long double factor = 1;
  double m = 0;
  for (const double bernoulli : kBernoulli) {
    factor *= (n + m) / at * ((n + m + 1) / at) / ((m + 1) * (m + 2));
    tail += bernoulli * factor;
    m += 2;
  }
  return scale * (total + tail * std::pow(x / at, n));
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
  if (std::isnan(a) || std::isnan(b) || a < 0 || b < 0) return kNan;
  const double p = std::min(a, b);
  const double q = std::max(a, b);
  if (p == 0) return kInfinity;
  if (q == kInfinity) return -kInfinity;
  // B(x, 1) is 1 / x, which makes the uniform beta density exactly 0.
  if (p == 1 || q == 1) return 0 - std::log(p * q);
  if (q < 1) return lgamma(p) + (lgamma(q) - lgamma(p + q));
  // Stirling's formula, with the large terms that cancel taken out beforehand.
  const double remainders = stirling_remainder(q) - stirling_remainder(p + q);
  const double log_growth = std::log1p(p / q);
  if (p < 1) return (lgamma(p) - p * std::log(q)) + (remainders + (p - (p + q - 0.5) * log_growth));
  const double constant = kHalfLogTwoPi + stirling_remainder(p) + remainders;
  return (constant - 0.5 * std::log(q) - q * log_growth) - (p - 0.5) * std::log1p(q / p);
}

}  // namespace vecfuse::ir::special

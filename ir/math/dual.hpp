#pragma once

#include <cmath>

// Forward differentiation of scalar code that has loops. A Dual of Duals carries a second derivative.
namespace vecfuse::ir::special {

using std::exp;
using std::expm1;
using std::log;
using std::log1p;
using std::sqrt;

// NOLINTBEGIN(bugprone-exception-escape, modernize-pass-by-value): a T that writes code has copies and no moves.
template <class T>
struct Dual {
  Dual(double constant = 0) : value(constant), slope(0) {}
  Dual(const T& at, const T& rate) : value(at), slope(rate) {}

  T value;
  T slope;
};
// NOLINTEND(bugprone-exception-escape, modernize-pass-by-value)

template <class T>
inline constexpr bool kIsDual = false;
template <class T>
inline constexpr bool kIsDual<Dual<T>> = true;

/// A number without derivatives.
template <class T>
concept Plain = !kIsDual<T>;

template <class T>
const auto& plain(const T& x) {
  if constexpr (kIsDual<T>) {
    return plain(x.value);
  } else {
    return x;
  }
}

/// Whether adding `term` would change neither `total` nor any of its derivatives.
template <class T>
auto is_negligible(const T& term, const T& total) {
  if constexpr (kIsDual<T>) {
    return is_negligible(term.value, total.value) && is_negligible(term.slope, total.slope);
  } else {
    return total + term == total;
  }
}

template <class T>
Dual<T> operator-(const Dual<T>& a) {
  return {-a.value, -a.slope};
}

template <class T>
Dual<T> operator+(const Dual<T>& a, const Dual<T>& b) {
  return {a.value + b.value, a.slope + b.slope};
}

template <class T>
Dual<T> operator+(const Dual<T>& a, const Plain auto& b) {
  return {a.value + b, a.slope};
}

template <class T>
Dual<T> operator+(const Plain auto& a, const Dual<T>& b) {
  return b + a;
}

template <class T>
Dual<T> operator-(const Dual<T>& a, const Dual<T>& b) {
  return {a.value - b.value, a.slope - b.slope};
}

template <class T>
Dual<T> operator-(const Dual<T>& a, const Plain auto& b) {
  return {a.value - b, a.slope};
}

template <class T>
Dual<T> operator-(const Plain auto& a, const Dual<T>& b) {
  return {a - b.value, -b.slope};
}

template <class T>
Dual<T> operator*(const Dual<T>& a, const Plain auto& b) {
  return {a.value * b, a.slope * b};
}

template <class T>
Dual<T> operator*(const Plain auto& a, const Dual<T>& b) {
  return b * a;
}

template <class T>
Dual<T> operator*(const Dual<T>& a, const Dual<T>& b) {
  return {a.value * b.value, a.slope * b.value + a.value * b.slope};
}

// No divisor is squared, since the square could leave the range.

template <class T>
Dual<T> operator/(const Dual<T>& a, const Dual<T>& b) {
  const T quotient = a.value / b.value;
  return {quotient, (a.slope - quotient * b.slope) / b.value};
}

template <class T>
Dual<T> operator/(const Plain auto& a, const Dual<T>& b) {
  const T quotient = a / b.value;
  return {quotient, -(quotient * (b.slope / b.value))};
}

template <class T>
Dual<T> sqrt(const Dual<T>& x) {
  const T root = sqrt(x.value);
  return {root, 0.5 * (x.slope / root)};
}

template <class T>
Dual<T> exp(const Dual<T>& x) {
  const T power = exp(x.value);
  return {power, power * x.slope};
}

template <class T>
Dual<T> expm1(const Dual<T>& x) {
  return {expm1(x.value), exp(x.value) * x.slope};
}

template <class T>
Dual<T> log(const Dual<T>& x) {
  return {log(x.value), x.slope / x.value};
}

template <class T>
Dual<T> log1p(const Dual<T>& x) {
  return {log1p(x.value), x.slope / (1 + x.value)};
}

}  // namespace vecfuse::ir::special

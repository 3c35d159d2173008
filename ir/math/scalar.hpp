#pragma once

#include <cmath>

#include "ir/math/evaluate.hpp"

namespace vecfuse::ir {

/// One double as the V of `evaluate`: plain IEEE operations and libm.
struct Scalar {
  static constexpr bool kInlinesElementary = false;
  static constexpr int kLanes = 1;

  explicit Scalar(double x = 0) : number(x) {}
  static Scalar load(const double* from) { return Scalar(*from); }
  void store(double* to) const { *to = number; }
  double number;

  friend Scalar operator-(Scalar a) { return Scalar(-a.number); }
  friend Scalar operator+(Scalar a, Scalar b) { return Scalar(a.number + b.number); }
  friend Scalar operator-(Scalar a, Scalar b) { return Scalar(a.number - b.number); }
  friend Scalar operator*(Scalar a, Scalar b) { return Scalar(a.number * b.number); }
  friend Scalar operator/(Scalar a, Scalar b) { return Scalar(a.number / b.number); }
  friend auto operator<=>(Scalar a, Scalar b) = default;
  friend Scalar select(bool condition, Scalar a, Scalar b) { return condition ? a : b; }
  friend Scalar abs(Scalar a) { return Scalar(std::abs(a.number)); }
  friend Scalar sqrt(Scalar a) { return Scalar(std::sqrt(a.number)); }
  friend Scalar mul_add(Scalar a, Scalar b, Scalar c) { return a * b + c; }
  friend Scalar mul_sub(Scalar a, Scalar b, Scalar c) { return a * b - c; }
  friend Scalar neg_mul_add(Scalar a, Scalar b, Scalar c) { return c - a * b; }
  friend Scalar call(ScalarFunction function, Scalar a, Scalar b, Scalar c) {
    return Scalar(function(a.number, b.number, c.number));
  }
};

[[gnu::always_inline]] inline double evaluate_scalar(Op op, double a, double b = 0, double c = 0) {
  return evaluate(op, Scalar(a), Scalar(b), Scalar(c)).number;
}

}  // namespace vecfuse::ir

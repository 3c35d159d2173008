#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/support/harness.hpp"

// Every operation of the language, each with a plain C++ reference, on one set of operands.
namespace vecfuse::test {

struct Operands {
  static constexpr std::size_t kGroups = 5;
  static constexpr std::size_t kColumns = 3;

  /// Declares the parameters x[N], y[N], s, a[J] and w[K], and the data d[N], g[N] into J and m[N, K].
  explicit Operands(Builder& builder);
  Value x, y, s, a, w, d;
  Index g;
  Matrix m;
};

/// Values for the operands. All reals lie between 0.1 and 0.9, where every function is smooth.
struct OperandValues {
  explicit OperandValues(std::size_t rows);
  /// The same data with another flat parameter vector.
  OperandValues at(const Vector& point) const;
  Vector point() const;
  Data data() const;

  Vector x, y;
  double s;
  Vector a, w, d, g, m;
};

struct OpCase {
  std::string name;
  std::function<Value(const Operands&)> build;
  std::function<Vector(const OperandValues&)> reference;
};

const std::vector<OpCase>& op_cases();

}  // namespace vecfuse::test

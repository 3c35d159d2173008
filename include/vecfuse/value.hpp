#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "vecfuse/size.hpp"

namespace vecfuse {

namespace ir {
class Graph;
}

/// A scalar or a vector in a program under construction. It is valid while its Builder lives; a plain number
/// converts to one and goes with any builder. Operations are elementwise, and a scalar goes with any vector.
/// Operands that do not fit together throw Error.
class Value {
 public:
  Value(double number = 0) : number_(number) {}

  /// Empty for a scalar.
  std::optional<Size> size() const;

 private:
  friend class ir::Graph;
  ir::Graph* graph_ = nullptr;
  std::uint32_t node_ = 0;
  double number_ = 0;
};

/// Data that points into vectors. See Builder::index.
class Index {
  friend class ir::Graph;
  explicit Index(Value input) : input_(input) {}
  Value input_;
};

/// A data matrix. See Builder::matrix.
class Matrix {
  friend class ir::Graph;
  explicit Matrix(Value input) : input_(input) {}
  Value input_;
};

Value operator-(Value x);
Value operator+(Value a, Value b);
Value operator-(Value a, Value b);
Value operator*(Value a, Value b);
Value operator/(Value a, Value b);

// Comparisons and logic give 1 or 0. As a condition, every number but 0 is true.
Value operator<(Value a, Value b);
Value operator<=(Value a, Value b);
Value operator>(Value a, Value b);
Value operator>=(Value a, Value b);
Value operator==(Value a, Value b);
Value operator!=(Value a, Value b);
Value operator&&(Value a, Value b);
Value operator||(Value a, Value b);
Value operator!(Value x);
Value select(Value condition, Value if_true, Value if_false);

Value abs(Value x);
Value sqrt(Value x);
Value exp(Value x);
Value expm1(Value x);
Value log(Value x);
Value log1p(Value x);
Value sin(Value x);
Value cos(Value x);
Value tan(Value x);
Value atan(Value x);
Value tanh(Value x);
Value erf(Value x);
Value erfc(Value x);
Value lgamma(Value x);
Value digamma(Value x);
Value logistic(Value x);  ///< 1 / (1 + exp(-x))
Value softplus(Value x);  ///< log(1 + exp(x))
Value logit(Value x);     ///< log(x / (1 - x))
Value log1mexp(Value x);  ///< log(1 - exp(x)), for x <= 0
Value min(Value a, Value b);
Value max(Value a, Value b);
Value pow(Value base, Value exponent);
Value logaddexp(Value a, Value b);
Value xlogy(Value x, Value y);  ///< x * log(y), and 0 where x is 0
Value lbeta(Value a, Value b);

// Reductions to a scalar. A reduction of a scalar is that scalar.
Value sum(Value v);
Value mean(Value v);
Value dot(Value a, Value b);
Value min(Value v);
Value max(Value v);
Value logsumexp(Value v);

Value cumsum(Value v);
Value gather(Value v, Index index);       ///< `v[index]`
Value scatter_add(Value v, Index index);  ///< The transpose of gather.
Value matmul(Matrix matrix, Value v);     ///< `matrix @ v`
Value matmul(Value v, Matrix matrix);     ///< `v @ matrix`

/// Positions count from 0, and `end` is excluded; the last element is at `*v.size() - 1`. A range that depends on
/// size names is checked when data is bound.
Value element(Value v, const Size& position);
Value slice(Value v, const Size& begin, const Size& end);

/// Scalars and vectors, joined into a vector. At least one part must come from a builder.
Value concat(const std::vector<Value>& parts);

}  // namespace vecfuse

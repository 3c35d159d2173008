#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "vecfuse/size.hpp"

namespace vecfuse {

namespace array {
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
  friend class array::Graph;
  array::Graph* graph_ = nullptr;
  std::uint32_t node_ = 0;
  double number_ = 0;
};

/// Data that points into vectors. See Builder::index.
class Index {
  friend class array::Graph;
  explicit Index(Value input) : input_(input) {}
  Value input_;
};

/// A data matrix. See Builder::matrix.
class Matrix {
  friend class array::Graph;
  explicit Matrix(Value input) : input_(input) {}
  Value input_;
};

// The operators, `select`, `exp`, `sum` and the rest: each row of this table is a function from Values to a Value.
#define VECFUSE_FUNCTION(name, parameters, ...) Value name VECFUSE_TYPED parameters;
#include "vecfuse/functions.def"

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

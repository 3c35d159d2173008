#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "vecfuse/size.hpp"

namespace vecfuse {

namespace array {
class Graph;
}

/// A scalar or an array in a program under construction. It is valid while its Builder lives; a plain number
/// converts to one and goes with any builder. Operations are elementwise, and broadcast as in NumPy.
/// Operands that do not fit together throw Error.
class Value {
 public:
  Value(double number = 0) : number_(number) {}

  Shape shape() const;
  /// The number of its elements. Empty for a scalar.
  std::optional<Size> size() const;

 private:
  friend class array::Graph;
  array::Graph* graph_ = nullptr;
  std::uint32_t node_ = 0;
  double number_ = 0;
};

using Index = Value;   ///< Data that points into an axis. See Builder::index.
using Matrix = Value;  ///< An array of two axes.

// The operators, `select`, `exp`, `sum` and the rest: each row of this table is a function from Values to a Value.
#define VECFUSE_FUNCTION(name, parameters, ...) Value name VECFUSE_TYPED parameters;
#include "vecfuse/functions.def"

Value gather(Value v, Index index);       ///< `v[index]`
Value scatter_add(Value v, Index index);  ///< The transpose of gather.
Value matmul(Value a, Value b);           ///< `a @ b`
Value dot(Value a, Value b);              ///< `sum(a * b)` for vectors, and `a @ b` for matrices.

/// Positions count from 0, and `end` is excluded; the last element is at `*v.size() - 1`. A range that depends on
/// size names is checked when data is bound.
Value element(Value v, const Size& position);
Value slice(Value v, const Size& begin, const Size& end);

/// Scalars and vectors, joined into a vector; or arrays, along their first axis. At least one part must come
/// from a builder.
Value concat(const std::vector<Value>& parts);

}  // namespace vecfuse

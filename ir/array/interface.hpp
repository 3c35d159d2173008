#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "ir/vector/program.hpp"

// What a program asks of its user's arrays. Binding reads this, and not the operations.
namespace vecfuse::array {

/// The size along each axis. A scalar has none.
using Shape = std::vector<ir::SizeId>;

struct Declaration {
  using Role = ir::Input::Role;

  std::string name;
  Role role = Role::Data;  ///< Data, Index or Param.
  Shape shape{};
  ir::SizeId into = ir::kScalar;  ///< What an index points into.
  int from = 0;                   ///< What it counts from in the user's data.
  bool by_columns = false;        ///< Of a parameter, as in Constraint.

  bool varies() const { return role == Role::Param; }
  /// Its shape, and what it points into.
  Shape sizes() const;
  /// Along its first axis.
  ir::SizeId rows() const { return shape.empty() ? ir::kScalar : shape.front(); }
};

/// A size that data must not make negative, such as the room left after a slice.
struct Requirement {
  ir::SizeId size;
  std::string failure;
};

struct Interface {
  std::string source;
  ir::SizeTable sizes;
  std::vector<std::string> size_names;
  std::vector<Declaration> inputs;
  std::vector<Requirement> requirements;

  vecfuse::Shape lengths(const Shape& shape) const;
  /// As in `[N, K]`.
  std::string to_string(const Shape& shape) const;
};

/// The product of the lengths.
Size element_count(const vecfuse::Shape& lengths);

}  // namespace vecfuse::array

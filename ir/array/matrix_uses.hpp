#pragma once

#include <cstddef>
#include <cstdint>

#include "ir/array/graph.hpp"

namespace vecfuse::array {

/// What a function reads of a square matrix, and what it asks of it.
enum class MatrixUse : std::uint8_t {
  None,        ///< The operand is no square matrix.
  Diagonal,    ///< Only that.
  Invertible,  ///< All of it.
  Symmetric,   ///< The lower triangle, mirrored.
  Positive,    ///< The same, and it must be positive definite.
  Lower,       ///< One triangle, which must be invertible.
  Upper,
  Factor,  ///< The lower triangle, whose diagonal must be positive.
};

MatrixUse matrix_use(const Node& node, std::size_t operand);
bool takes_square_matrix(const Node& node);
bool reads_entry(MatrixUse use, std::size_t row, std::size_t column);

}  // namespace vecfuse::array

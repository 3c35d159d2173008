#pragma once

#include <cstdint>

#include "vecfuse/size.hpp"

namespace vecfuse::ir {

/// What is read of a square matrix, and so how it is factorised.
enum class Structure : std::uint8_t {
  General,   ///< All of it. Its factor is that of Lu.
  Positive,  ///< The lower triangle, mirrored. Its factor is that of Cholesky.
  Lower,     ///< One triangle. It is its own factor.
  Upper,
};

/// A linear map of a square matrix: each entry's share of itself, and of its mirror image. A share of 0 reads nothing.
struct Shares {
  double below = 0;
  double diagonal = 0;
  double above = 0;
  double from_above = 0;  ///< For the entries below the diagonal.
  double from_below = 0;

  friend bool operator==(const Shares&, const Shares&) = default;
};

/// A kernel of dense algebra, on vectors that each hold `batch` matrices row by row. Unless its kind says otherwise,
/// they are square and have `rows` rows. A factor only saves work: derivatives are stated in the matrix itself.
struct Dense {
  enum class Kind : std::uint8_t {
    Product,         ///< (left, right), which are `rows` by `depth` and `depth` by `columns`.
    Blend,           ///< (matrix), by `shares`.
    Diagonal,        ///< (matrix)
    DiagonalMatrix,  ///< (vector)
    Cholesky,        ///< (matrix)
    Lu,              ///< (matrix). Each result is followed by its pivots.
    Solve,           ///< (matrix, factor, right), which like the result is `rows` by `columns`.
    Inverse,         ///< (matrix, factor), which is General or Positive.
    LogDeterminant,  ///< (matrix, factor), likewise.
    Eigh,            ///< (matrix). It gives the values and the vectors.
    OverGaps,        ///< (values, matrix): entry (i, j) over `values[j] - values[i]`, and 0 on the diagonal.
  };

  Kind kind;
  Size batch = 1;
  Size rows = 1;
  Size depth = 1;
  Size columns = 1;
  Structure structure = Structure::General;
  Shares shares{};
  bool transposes_left = false;   ///< The first operand holds the transpose of the matrix that is meant.
  bool transposes_right = false;  ///< So does the last, and for a Solve the result.
  bool is_guarded = false;        ///< 0 times anything is 0.

  friend bool operator==(const Dense&, const Dense&) = default;
};

}  // namespace vecfuse::ir

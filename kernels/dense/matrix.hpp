#pragma once

#include <cstddef>

// Code for several instruction sets includes this, so none of its functions may be left for the linker to choose.
namespace vecfuse::kernels {

using Index = std::ptrdiff_t;

/// A matrix to read. One of its steps is 1.
struct Matrix {
  const double* data;
  Index row_step;
  Index column_step = 1;

  [[gnu::always_inline]] const double& operator()(Index i, Index j) const {
    return data[i * row_step + j * column_step];
  }
  /// The block that starts there.
  [[gnu::always_inline]] Matrix from(Index i, Index j) const {
    return {data + i * row_step + j * column_step, row_step, column_step};
  }
  [[gnu::always_inline]] Matrix transposed() const { return {data, column_step, row_step}; }
};

/// A matrix to write, whose rows are contiguous.
struct Rows {
  double* data;
  Index step;

  [[gnu::always_inline]] double& operator()(Index i, Index j) const { return data[i * step + j]; }
  [[gnu::always_inline]] Rows from(Index i, Index j) const { return {data + i * step + j, step}; }
  [[gnu::always_inline]] Matrix view() const { return {data, step}; }
};

/// `rows` by `depth` times `depth` by `columns`.
struct Product {
  Matrix left;
  Matrix right;
  Index rows;
  Index depth;
  Index columns;
};

/// Only its own triangle is read.
struct Triangular {
  Matrix entries;
  Index order;
  bool is_lower;
  bool has_unit_diagonal = false;

  [[gnu::always_inline]] Triangular transposed() const {
    return {entries.transposed(), order, !is_lower, has_unit_diagonal};
  }
};

}  // namespace vecfuse::kernels

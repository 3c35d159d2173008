#pragma once

#include "kernels/dense/matrix.hpp"

// Dense algebra on plain arrays. No kernel allocates, and the bits of its results do not depend on addresses.
// Scratch is aligned to 64 bytes, and square matrices that are passed as pointers go row by row.
namespace vecfuse::kernels {

struct DenseKernels {
  void (*multiply)(const Product& product, Rows result, double* scratch);
  /// Replaces `x` by the solution of `matrix @ solution = x`.
  void (*substitute)(const Triangular& matrix, Rows x, Index columns, double* scratch);
  /// Gives the order of the largest leading block that is positive definite. `factor` is valid if that is all.
  Index (*cholesky)(const double* matrix, Index order, double* factor, double* scratch);
  /// The inverse of the matrix that has this Cholesky factor.
  void (*invert_positive)(const double* factor, Index order, double* inverse, double* scratch);
  /// In place, with partial pivoting: step k exchanges the rows k and `pivots[k]`. A pivot may be 0.
  void (*lu)(double* matrix, Index order, double* pivots, double* scratch);
  /// Ascending values, and vectors as columns whose first largest entry is positive. False if the lower triangle is not
  /// finite, or the iteration does not converge.
  bool (*eigh)(const double* matrix, Index order, double* values, double* vectors, double* scratch);
  void (*copy)(Matrix source, Index rows, Index columns, Rows target);
  /// Infinities of both signs count too.
  bool (*may_have_nan)(const double* numbers, Index count);
};

/// The widest that the CPU and the limit allow, which is none if it is 0.
const DenseKernels& dense_kernels(int max_vector_bits);

/// In doubles. A factorisation or a substitution needs as much as a product of its sizes.
Index product_scratch(Index rows, Index depth, Index columns);
Index eigh_scratch(Index order);

}  // namespace vecfuse::kernels

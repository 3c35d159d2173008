#pragma once

#include <string>

#include "ir/lower/tensor.hpp"
#include "ir/vector/dense.hpp"

// Dense algebra on the last two axes, with broadcasting over the others. Small matrices become elementwise work, and
// the rest kernels, which go by `name` when they fail or are refused.
namespace vecfuse::ir {

// ---- algebra.cpp ----

Tensor transposed(const Tensor& a);
Tensor diagonal(const Tensor& a);
Tensor diag_matrix(const Tensor& v);
/// The symmetric matrix that has the same lower triangle.
Tensor mirrored(const Tensor& a, const std::string& name);

Tensor cholesky(const Tensor& a, const std::string& name);
/// For each vector along the last axis of `b`. A matrix that many share is factorised once.
Tensor solve_lines(Structure structure, const Tensor& a, const Tensor& b, const std::string& name);
Tensor inverse(Structure structure, const Tensor& a, const std::string& name);
/// Of the absolute value.
Tensor log_determinant(Structure structure, const Tensor& a, const std::string& name);

struct Eigensystem {
  Tensor values;
  Tensor vectors;
};

Eigensystem eigh(const Tensor& a, const std::string& name);

/// Both have two axes or more.
Tensor multiply_by_kernel(const Tensor& a, const Tensor& b);

// ---- small_matrices.cpp ----

inline constexpr std::int64_t kSmallOrder = 4;

namespace small {

/// Whether a square matrix is to be expanded.
bool fits(const Tensor& a);
Tensor mirrored(const Tensor& a);
Tensor cholesky(const Tensor& a);
Tensor solve_lines(Structure structure, const Tensor& a, const Tensor& b);
Tensor inverse(Structure structure, const Tensor& a);
Tensor log_determinant(Structure structure, const Tensor& a);

}  // namespace small
}  // namespace vecfuse::ir

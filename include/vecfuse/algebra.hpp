#pragma once

#include "vecfuse/value.hpp"

// Dense algebra (docs/algebra.md). A matrix lies along the last two axes of an array, and the axes before them
// broadcast. Of a symmetric matrix only the lower triangle is read. A factorisation that fails gives no finite result.
//
//     Value factor = cholesky(kernel + diag_matrix(noise));
//     Value lp = multi_normal_cholesky_lpdf(y, mu, factor);
namespace vecfuse {

/// The lower triangular factor.
Value cholesky(Value a);

// The x of `a @ x = b`, where `b` is a vector if it has one axis, and else matrices.
Value solve(Value a, Value b);
Value solve_lower(Value lower, Value b);
Value solve_upper(Value upper, Value b);
/// For a symmetric positive definite matrix.
Value solve_positive(Value a, Value b);

Value inverse(Value a);
/// Of the absolute value.
Value log_determinant(Value a);
/// In ascending order.
Value eigenvalues_sym(Value a);
/// As columns of length 1, each with its first largest entry positive.
Value eigenvectors_sym(Value a);

Value diagonal(Value a);
Value diag_matrix(Value v);
/// The size is passed as a Value, such as Builder::count makes.
Value eye(Value size);

// Log densities with every constant. `y` and `mu` are vectors along the last axis.
Value multi_normal_lpdf(Value y, Value mu, Value sigma);
Value multi_normal_cholesky_lpdf(Value y, Value mu, Value factor);
Value multi_student_t_lpdf(Value y, Value nu, Value mu, Value sigma);
Value multi_student_t_cholesky_lpdf(Value y, Value nu, Value mu, Value factor);
Value lkj_corr_lpdf(Value omega, Value eta);
Value wishart_lpdf(Value w, Value nu, Value scale);
Value inv_wishart_lpdf(Value w, Value nu, Value scale);
/// The matrix `y` has the mean 0, and `cov(y[i, j], y[k, l])` is `a[i, k] * b[j, l]`, plus `noise` for one entry.
Value kronecker_normal_lpdf(Value y, Value a, Value b, Value noise);

}  // namespace vecfuse

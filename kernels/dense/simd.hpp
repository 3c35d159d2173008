#pragma once

#include "kernels/dense/matrix.hpp"

// The kernels of one instruction set, whose namespace the build chooses. kernels.hpp says what they do.
namespace vecfuse::kernels::VECFUSE_SIMD {

void multiply(const Product& product, Rows result, double* scratch);
void subtract_product(const Product& product, Rows result, double* scratch);
/// Adds `sign` times the product.
void add_large_product(const Product& product, double sign, Rows result, double* scratch);

void substitute(const Triangular& matrix, Rows x, Index columns, double* scratch);
Index cholesky(const double* matrix, Index order, double* factor, double* scratch);
void invert_positive(const double* factor, Index order, double* inverse, double* scratch);
void lu(double* matrix, Index order, double* pivots, double* scratch);
bool eigh(const double* matrix, Index order, double* values, double* vectors, double* scratch);
void copy(Matrix source, Index rows, Index columns, Rows target);

}  // namespace vecfuse::kernels::VECFUSE_SIMD

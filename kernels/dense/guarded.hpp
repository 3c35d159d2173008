#pragma once

#include "kernels/dense/matrix.hpp"

// Slow forms in which 0 times anything is 0. Derivatives turn to them when a result has NaN, since their zeros may
// stand for a branch that was not taken.
namespace vecfuse::kernels {

/// Computes again the entries of the result that are NaN.
void repair_product(const Product& product, Rows result);
void substitute_guarded(const Triangular& matrix, Rows x, Index columns);

}  // namespace vecfuse::kernels

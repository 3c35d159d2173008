#include "kernels/dense/guarded.hpp"

#include <cmath>

namespace vecfuse::kernels {
namespace {

// A sum stops at its first NaN, and zeros are looked for first, so a factorisation that has failed costs no cubic time.

double guarded_dot(Matrix row, Matrix column, Index count) {
  double sum = 0;
  for (Index k = 0; k < count && !std::isnan(sum); ++k)
    if (row(0, k) != 0 && column(k, 0) != 0) sum += row(0, k) * column(k, 0);
  return sum;
}

bool is_zero(Matrix matrix, Index rows, Index columns) {
  for (Index i = 0; i < rows; ++i)
    for (Index j = 0; j < columns; ++j)
      if (matrix(i, j) != 0) return false;
  return true;
}

}  // namespace

void repair_product(const Product& product, Rows result) {
  const auto& [left, right, rows, depth, columns] = product;
  const Index terms = is_zero(left, rows, depth) || is_zero(right, depth, columns) ? 0 : depth;
  for (Index i = 0; i < rows; ++i)
    for (Index j = 0; j < columns; ++j)
      if (std::isnan(result(i, j))) result(i, j) = guarded_dot(left.from(i, 0), right.from(0, j), terms);
}

void substitute_guarded(const Triangular& matrix, Rows x, Index columns) {
  const Index order = matrix.order;
  for (Index j = 0; j < columns; ++j) {
    if (is_zero(x.from(0, j).view(), order, 1)) continue;
    for (Index done = 0; done < order; ++done) {
      const Index i = matrix.is_lower ? done : order - 1 - done;
      const Index first = matrix.is_lower || done == 0 ? 0 : i + 1;
      x(i, j) -= guarded_dot(matrix.entries.from(i, first), x.from(first, j).view(), done);
      if (x(i, j) != 0 && !matrix.has_unit_diagonal) x(i, j) /= matrix.entries(i, i);
    }
  }
}

}  // namespace vecfuse::kernels

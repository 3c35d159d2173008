// The steps of Eigen's SelfAdjointEigenSolver on our own memory, since the solver allocates in every call.

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

#include "kernels/dense/blocking.hpp"
#include "kernels/dense/simd.hpp"

namespace vecfuse::kernels::VECFUSE_SIMD {
namespace {

using Square = Eigen::Map<Eigen::MatrixXd>;
using Vector = Eigen::Map<Eigen::VectorXd>;

/// The largest magnitude in the lower triangle, or NaN.
double scale_of(Matrix a, Index order) {
  double largest = 0;
  for (Index i = 0; i < order; ++i) {
    for (Index j = 0; j <= i; ++j) {
      if (!std::isfinite(a(i, j))) return NAN;
      largest = std::max(largest, std::abs(a(i, j)));
    }
  }
  return largest > 0 ? largest : 1;
}

/// The product of the reflections that lie below the subdiagonal. `work` is one row.
void multiply_reflections(Square& packed, const Vector& coefficients, Rows product, double* work, double* scratch) {
  const Index order = packed.rows();
  for (Index i = 0; i < order; ++i)
    for (Index j = 0; j < order; ++j) product(i, j) = i == j ? 1 : 0;
  for (Index k = order - 1; k-- > 0;) {
    const Index count = order - k - 1;
    packed(k + 1, k) = 1;
    double* normal = &packed(k + 1, k);
    const Rows corner = product.from(k + 1, k + 1);
    multiply({{normal, count}, corner.view(), 1, count, count}, {work, count}, scratch);
    for (Index i = 0; i < count; ++i) normal[i] *= coefficients[k];
    subtract_product({{normal, 1}, {work, count}, count, 1, count}, corner, scratch);
  }
}

/// Symmetries make entries of equal size, between which rounding must not decide.
double sign_of_largest(const double* vector, Index order) {
  constexpr double kTie = 1 - 1e-8;
  double largest = 0;
  for (Index i = 0; i < order; ++i) largest = std::max(largest, std::abs(vector[i]));
  while (std::abs(*vector) < kTie * largest) ++vector;
  return *vector < 0 ? -1 : 1;
}

}  // namespace

bool eigh(const double* matrix, Index order, double* values, double* vectors, double* scratch) {
  if (order == 0) return true;
  const Matrix a{matrix, order};
  const double scale = scale_of(a, order);
  if (std::isnan(scale)) return false;

  Square packed(scratch + kPanelDepth * kMostPanelColumns, order, order);
  Square basis(packed.data() + order * order, order, order);
  Vector diagonal(basis.data() + order * order, order);
  Vector subdiagonal(diagonal.data() + order, order - 1);
  Vector coefficients(subdiagonal.data() + order, order - 1);
  for (Index j = 0; j < order; ++j)
    for (Index i = j; i < order; ++i) packed(i, j) = a(i, j) / scale;
  Eigen::internal::tridiagonalization_inplace(packed, coefficients);
  for (Index i = 0; i < order; ++i) diagonal[i] = packed(i, i);
  for (Index i = 0; i + 1 < order; ++i) subdiagonal[i] = packed(i + 1, i);
  // The results are free to work in until the end.
  multiply_reflections(packed, coefficients, {vectors, order}, values, scratch);
  copy({vectors, 1, order}, order, order, {basis.data(), order});
  constexpr Index kMostIterations = 30;  // For each eigenvalue.
  if (Eigen::internal::computeFromTridiagonal_impl(diagonal, subdiagonal, kMostIterations, true, basis) !=
      Eigen::Success)
    return false;

  for (Index j = 0; j < order; ++j) {
    values[j] = diagonal[j] * scale;
    const double sign = sign_of_largest(&basis(0, j), order);
    for (Index i = 0; i < order; ++i) vectors[i * order + j] = sign * basis(i, j);
  }
  return true;
}

}  // namespace vecfuse::kernels::VECFUSE_SIMD

// The covariance K = A (x) B + noise I is diagonal in the eigenvectors U of A and V of B, with the entries
// e[i, j] = a[i] b[j] + noise. Eigenvectors have no derivative where eigenvalues repeat, as those of a smooth kernel
// do, but the density has. So the decompositions are held still, and two orders of derivatives are stated.

#include "stats/kronecker.hpp"

#include "ir/lower/algebra.hpp"
#include "ir/math/special_series.hpp"
#include "stats/last_axes.hpp"

namespace vecfuse::stats {
namespace {

using ir::Tensor;

constexpr const char* kName = "kronecker_normal_lpdf";

Tensor operator+(const Tensor& a, const Tensor& b) { return map(std::plus(), a, b); }
Tensor operator-(const Tensor& a, const Tensor& b) { return map(std::minus(), a, b); }
Tensor operator*(const Tensor& a, const Tensor& b) { return map(std::multiplies(), a, b); }
Tensor operator*(double factor, const Tensor& t) { return scalar(t, factor) * t; }

Tensor held(const Tensor& t) {
  return map([](Value x) { return stop_gradient(x); }, t);
}

/// `value`, whose derivative is that of `linear`. Only its derivative is ever computed.
Tensor moving_as(const Tensor& value, const Tensor& linear) {
  return map([](Value x, Value argument) { return with_partial(x, argument, 1); }, value, linear);
}

/// Zeros with this slope in the argument.
Tensor sloped(const Tensor& argument, const Tensor& slope) {
  return map([](Value x, Value d) { return with_partial(0, x, d); }, argument, slope);
}

Tensor as_row(const Tensor& v) { return insert_axis(v, v.rank() - 1); }

/// One factor of the product.
struct KroneckerFactor {
  explicit KroneckerFactor(const Tensor& given)
      : matrix(mirrored(given, kName)),
        eigen(eigh(held(given), kName)),
        rotated(matmul(matmul(transposed(eigen.vectors), matrix), eigen.vectors)) {}

  Tensor matrix;
  ir::Eigensystem eigen;
  Tensor rotated;  ///< It is diagonal, but its derivative is not.
};

/// The slope in `own`. It goes with the rows of `x`, which is K^-1 Y, and of `r`, which is 1 / e.
Tensor slope_in(const KroneckerFactor& own, const KroneckerFactor& other, const Tensor& noise, const Tensor& x,
                const Tensor& r) {
  const Tensor& u = own.eigen.vectors;
  const Tensor b = as_row(other.eigen.values);
  const Tensor weights = r * b;
  // The slope of log det K, and how that moves.
  const Tensor trace = matmul(u * as_row(total(weights)), transposed(u));
  const Tensor on_diagonal = total(r * r * (held(noise) * as_row(diagonal(other.rotated)) - b * noise));
  const Tensor motion = diag_matrix(on_diagonal) - own.rotated * matmul(weights, transposed(weights));
  return 0.5 *
         (matmul(matmul(x, other.matrix), transposed(x)) - moving_as(trace, matmul(matmul(u, motion), transposed(u))));
}

}  // namespace

Tensor kronecker_normal(std::span<const Tensor> operands, const array::Axes& /*axes*/) {
  const Tensor& y = operands[0];
  const KroneckerFactor rows(operands[1]);
  const KroneckerFactor columns(operands[2]);
  const Tensor noise = beside(beside(operands[3]));
  const Tensor& u = rows.eigen.vectors;
  const Tensor& v = columns.eigen.vectors;
  const Tensor a = beside(rows.eigen.values);
  const Tensor b = as_row(columns.eigen.values);
  const auto rotated_back = [&](const Tensor& t) { return matmul(matmul(u, t), transposed(v)); };

  const Tensor e = a * b + held(noise);
  const Tensor r = map([](Value each) { return 1 / each; }, e);
  const Tensor rotated = matmul(matmul(transposed(u), y), v);
  const Tensor solved = held(rotated) * r;
  const auto term = [](Value outcome, Value solution, Value variance) {
    return -0.5 * (outcome * solution + log(variance));
  };
  const Value constant = ir::special::kHalfLogTwoPi * last_length(u) * last_length(v);
  const Tensor value = matrix_total(map(term, held(rotated), solved, e)) - scalar(y, constant);

  const Tensor residual =
      rotated - matmul(rows.rotated, solved) * b - a * matmul(solved, columns.rotated) - noise * solved;
  const Tensor x = moving_as(rotated_back(solved), rotated_back(residual * r));
  const Tensor e_motion = beside(diagonal(rows.rotated)) * b + a * as_row(diagonal(columns.rotated)) + noise;
  const Tensor noise_slope = 0.5 * matrix_total(x * x - moving_as(r, -1 * (r * r * e_motion)));

  Tensor linear = sloped(operands[3], noise_slope);
  linear = linear + matrix_total(sloped(y, -1 * x));
  linear = linear + matrix_total(sloped(rows.matrix, slope_in(rows, columns, noise, x, r)));
  linear = linear + matrix_total(sloped(columns.matrix, slope_in(columns, rows, noise, transposed(x), transposed(r))));
  return moving_as(value, linear);
}

}  // namespace vecfuse::stats

// Each of these halves its range until it is short, so that nearly all the work of a large one is in products. Eigen's
// own would allocate for those.

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/dense/lanes.hpp"
#include "kernels/dense/simd.hpp"

namespace vecfuse::kernels::VECFUSE_SIMD {
namespace {

constexpr Index kShort = 16;

Index middle_of(Index begin, Index end) { return begin + (end - begin + kShort) / (2 * kShort) * kShort; }

/// The rows `first`, `first + direction` and so on of a matrix.
struct RowRange {
  Index first;
  Index count;
  Index direction = 1;
};

/// Row i of `x` loses `weights(i, k)` times each row k of the range, and is then divided.
void eliminate(Rows x, Index i, Index columns, Matrix weights, RowRange range, double divisor) {
  if (columns == 1) {
    double rest = x(i, 0);
    for (Index n = 0, k = range.first; n < range.count; ++n, k += range.direction) rest -= weights(i, k) * x(k, 0);
    x(i, 0) = rest / divisor;
    return;
  }
  for (Index j = 0; j < columns; j += kWidth) {
    const Index lanes = lanes_for(columns - j);
    Lanes rest = load(&x(i, j), lanes);
    for (Index n = 0, k = range.first; n < range.count; ++n, k += range.direction)
      rest -= weights(i, k) * load(&x(k, j), lanes);
    store(&x(i, j), rest / divisor, lanes);
  }
}

struct Substitution {
  Triangular matrix;
  Rows x;
  Index columns;
  double* scratch;
  bool lower_part_only = false;  ///< Above its diagonal, the solution is 0 or not wanted.

  void solve(Index begin, Index end) const {
    if (end - begin <= kShort) return solve_short(begin, end);
    const Index middle = middle_of(begin, end);
    const Index width = lower_part_only ? middle : columns;
    if (matrix.is_lower) {
      solve(begin, middle);
      subtract_product(
          {matrix.entries.from(middle, begin), x.from(begin, 0).view(), end - middle, middle - begin, width},
          x.from(middle, 0), scratch);
      solve(middle, end);
    } else {
      solve(middle, end);
      subtract_product(
          {matrix.entries.from(begin, middle), x.from(middle, 0).view(), middle - begin, end - middle, width},
          x.from(begin, 0), scratch);
      solve(begin, middle);
    }
  }

  void solve_short(Index begin, Index end) const {
    constexpr Index kCachedColumns = 128;
    const Index width = lower_part_only ? end : columns;
    for (Index j = 0; j < width; j += kCachedColumns) {
      for (Index done = 0; done < end - begin; ++done) {
        const RowRange known = matrix.is_lower ? RowRange{begin, done} : RowRange{end - 1, done, -1};
        const Index i = known.first + done * known.direction;
        eliminate(x.from(0, j), i, std::min(kCachedColumns, width - j), matrix.entries, known,
                  matrix.has_unit_diagonal ? 1 : matrix.entries(i, i));
      }
    }
  }
};

/// Makes the transposed factor in an upper triangle, where its rows are contiguous. Gives the first row that fails.
Index factor_upper(Rows u, Index order, Index begin, Index end, double* scratch) {
  if (end - begin > kShort) {
    const Index middle = middle_of(begin, end);
    if (const Index done = factor_upper(u, order, begin, middle, scratch); done < middle) return done;
    const Matrix above = u.from(begin, middle).view();
    subtract_product({above.transposed(), above, end - middle, middle - begin, order - middle}, u.from(middle, middle),
                     scratch);
    return factor_upper(u, order, middle, end, scratch);
  }
  for (Index i = begin; i < end; ++i) {
    double pivot = u(i, i);
    for (Index k = begin; k < i; ++k) pivot -= u(k, i) * u(k, i);
    if (!(pivot > 0 && pivot <= std::numeric_limits<double>::max())) return i;
    u(i, i) = std::sqrt(pivot);
    eliminate(u.from(0, i + 1), i, order - i - 1, u.view().transposed(), {begin, i - begin}, u(i, i));
  }
  return end;
}

/// For the columns from `begin` to `end`. Exchanges take whole rows.
void factor_columns(Rows a, Index order, Index begin, Index end, double* pivots, double* scratch) {
  if (end - begin > kShort) {
    const Index middle = middle_of(begin, end);
    factor_columns(a, order, begin, middle, pivots, scratch);
    const Rows beside = a.from(begin, middle);
    substitute({a.from(begin, begin).view(), middle - begin, true, true}, beside, end - middle, scratch);
    subtract_product({a.from(middle, begin).view(), beside.view(), order - middle, middle - begin, end - middle},
                     a.from(middle, middle), scratch);
    return factor_columns(a, order, middle, end, pivots, scratch);
  }
  for (Index k = begin; k < end; ++k) {
    Index largest = k;
    for (Index i = k + 1; i < order; ++i)
      if (std::abs(a(i, k)) > std::abs(a(largest, k))) largest = i;
    pivots[k] = static_cast<double>(largest);
    for (Index j = 0; j < order && largest != k; ++j) std::swap(a(k, j), a(largest, j));
    const double pivot = a(k, k) == 0 ? 1 : a(k, k);
    for (Index i = k + 1; i < order; ++i) {
      a(i, k) /= pivot;
      subtract_scaled(&a(i, k) + 1, a(i, k), &a(k, k) + 1, end - k - 1);
    }
  }
}

}  // namespace

void substitute(const Triangular& matrix, Rows x, Index columns, double* scratch) {
  if (columns > 0) Substitution{matrix, x, columns, scratch}.solve(0, matrix.order);
}

Index cholesky(const double* matrix, Index order, double* factor, double* scratch) {
  const Rows u{factor, order};
  copy({matrix, 1, order}, order, order, u);
  const Index done = factor_upper(u, order, 0, order, scratch);
  for (Index i = 0; i < order; ++i) {
    for (Index j = 0; j < i; ++j) {
      u(i, j) = u(j, i);
      u(j, i) = 0;
    }
  }
  return done;
}

void invert_positive(const double* factor, Index order, double* inverse, double* scratch) {
  const Rows x{inverse, order};
  for (Index k = 0; k < order * order; ++k) inverse[k] = 0;
  for (Index i = 0; i < order; ++i) x(i, i) = 1;
  const Triangular lower{{factor, order}, order, true};
  Substitution{lower, x, order, scratch, true}.solve(0, order);
  Substitution{lower.transposed(), x, order, scratch, true}.solve(0, order);
  for (Index i = 0; i < order; ++i)
    for (Index j = 0; j < i; ++j) x(j, i) = x(i, j);
}

void lu(double* matrix, Index order, double* pivots, double* scratch) {
  factor_columns({matrix, order}, order, 0, order, pivots, scratch);
}

}  // namespace vecfuse::kernels::VECFUSE_SIMD

// Each of these halves its range until it is short, so that nearly all the work of a large one is in products. Eigen's
// own would allocate for those.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "kernels/dense/lanes.hpp"
#include "kernels/dense/simd.hpp"

namespace vecfuse::kernels::VECFUSE_SIMD {
namespace {

constexpr Index kShort = 16;

Index middle_of(Index begin, Index end) { return begin + (end - begin + kShort) / (2 * kShort) * kShort; }

/// A short triangle, and the rows that it is to solve, both in the order of the steps.
struct ShortSystem {
  Matrix entries;
  Rows x;
  Index order;
  bool has_unit_diagonal;

  void solve_vector() const {
    for (Index i = 0; i < order; ++i) {
      double rest = x(i, 0);
      for (Index k = 0; k < i; ++k) rest -= entries(i, k) * x(k, 0);
      x(i, 0) = has_unit_diagonal ? rest : rest / entries(i, i);
    }
  }

  /// The known rows are kept aside, since a load cannot take its value from a recent store of part of a vector.
  template <Index kVectors>
  void solve_panel(Index first, Index columns, const double* reciprocals) const {
    const auto lanes = [columns](Index v) { return v + 1 < kVectors ? kWidth : columns - v * kWidth; };
    std::array<std::array<Lanes, kVectors>, kShort> known;
    for (Index i = 0; i < order; ++i) {
      std::array<Lanes, kVectors> rest;
      for (Index v = 0; v < kVectors; ++v) rest[v] = load(&x(i, first + v * kWidth), lanes(v));
      for (Index k = 0; k < i; ++k)
        for (Index v = 0; v < kVectors; ++v) rest[v] -= entries(i, k) * known[k][v];
      for (Index v = 0; v < kVectors; ++v) known[i][v] = rest[v] * reciprocals[i];
    }
    for (Index i = 0; i < order; ++i)
      for (Index v = 0; v < kVectors; ++v) store(&x(i, first + v * kWidth), known[i][v], lanes(v));
  }

  void solve(Index columns) const {
    if (columns == 1) return solve_vector();
    std::array<double, kShort> reciprocals;
    for (Index i = 0; i < order; ++i) reciprocals[i] = has_unit_diagonal ? 1 : 1 / entries(i, i);
    Index j = 0;
    for (; j + 4 * kWidth <= columns; j += 4 * kWidth) solve_panel<4>(j, 4 * kWidth, reciprocals.data());
    for (; j + kWidth < columns; j += 2 * kWidth)
      solve_panel<2>(j, std::min(2 * kWidth, columns - j), reciprocals.data());
    if (j < columns) solve_panel<1>(j, columns - j, reciprocals.data());
  }
};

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
    if (begin == end) return;
    const Index first = matrix.is_lower ? begin : end - 1;
    const Index direction = matrix.is_lower ? 1 : -1;
    const Matrix corner = matrix.entries.from(first, first);
    const ShortSystem system{{corner.data, direction * corner.row_step, direction * corner.column_step},
                             {&x(first, 0), direction * x.step},
                             end - begin,
                             matrix.has_unit_diagonal};
    system.solve(lower_part_only ? end : columns);
  }
};

/// The same as `factor_upper` for a short block on the diagonal, in a copy whose rows are whole vectors.
Index factor_short(Rows u, Index order) {
  std::array<std::array<Lanes, kShort / kWidth>, kShort> rows;
  const auto entry = [&rows](Index i, Index j) { return rows[i][j / kWidth][j % kWidth]; };
  std::array<double, kShort> diagonal;
  for (Index i = 0; i < order; ++i) {
    double pivot = u(i, i);
    for (Index k = 0; k < i; ++k) pivot -= entry(k, i) * entry(k, i);
    if (!(pivot > 0 && pivot <= std::numeric_limits<double>::max())) return i;
    diagonal[i] = std::sqrt(pivot);
    for (Index v = i / kWidth; v * kWidth < order; ++v) {
      Lanes rest = load(&u(i, v * kWidth), lanes_for(order - v * kWidth));
      for (Index k = 0; k < i; ++k) rest -= entry(k, i) * rows[k][v];
      rows[i][v] = rest / diagonal[i];
    }
  }
  for (Index i = 0; i < order; ++i) {
    u(i, i) = diagonal[i];
    for (Index j = i + 1; j < order; ++j) u(i, j) = entry(i, j);
  }
  return order;
}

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
  const Rows block = u.from(begin, begin);
  const Index done = begin + factor_short(block, end - begin);
  if (done == end) substitute({block.view().transposed(), end - begin, true}, u.from(begin, end), order - end, scratch);
  return done;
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

// NOLINTNEXTLINE(readability-non-const-parameter): it is written to, through the Substitution.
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

// NOLINTNEXTLINE(readability-non-const-parameter): it is written to, through the Substitution.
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

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/runtime/failure_log.hpp"
#include "ir/runtime/routine_runner.hpp"
#include "kernels/dense/guarded.hpp"
#include "kernels/dense/kernels.hpp"

namespace vecfuse::ir {
namespace {

using kernels::Index;
using kernels::Matrix;
using kernels::Rows;
using kernels::Triangular;
using Kind = Dense::Kind;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

Matrix stored(const double* data, Index rows, Index columns, bool is_transposed) {
  return is_transposed ? Matrix{data, 1, rows} : Matrix{data, columns};
}

class DenseRunner final : public RoutineRunner {
 public:
  DenseRunner(const Dense& dense, const RoutineSite& site)
      : dense_(dense),
        site_(site),
        kernels_(kernels::dense_kernels(site.max_vector_bits)),
        batch_(site.length(dense.batch)),
        rows_(site.length(dense.rows)),
        depth_(site.length(dense.depth)),
        columns_(site.length(dense.columns)),
        square_(rows_ * rows_),
        factor_(dense.structure == Structure::General ? square_ + rows_ : square_),
        solves_in_copy_(dense.kind == Kind::Solve && dense.transposes_right && columns_ > 1),
        scratch_(static_cast<std::size_t>(scratch_count())),
        copy_(static_cast<std::size_t>(solves_in_copy_ ? rows_ * columns_ : 0)) {}

  void run(std::span<const double* const> x, std::span<double* const> y) override {
    for (at_ = 0; at_ < batch_; ++at_) {
      const Index matrix = at_ * square_;
      const Index line = at_ * rows_;
      switch (dense_.kind) {
        case Kind::Product:
          multiply(x[0] + line * depth_, x[1] + at_ * depth_ * columns_, y[0] + line * columns_);
          break;
        case Kind::Blend: blend({x[0] + matrix, rows_}, {y[0] + matrix, rows_}); break;
        case Kind::Diagonal: copy_diagonal(x[0] + matrix, y[0] + line); break;
        case Kind::DiagonalMatrix: fill_diagonal(y[0] + matrix, [&](Index i) { return x[0][line + i]; }); break;
        case Kind::Cholesky: cholesky(x[0] + matrix, y[0] + matrix); break;
        case Kind::Lu: lu(x[0] + matrix, y[0] + at_ * factor_); break;
        case Kind::Solve: solve(x[1] + at_ * factor_, x[2] + line * columns_, y[0] + line * columns_); break;
        case Kind::Inverse: invert(x[1] + at_ * factor_, y[0] + matrix); break;
        case Kind::LogDeterminant: y[0][at_] = log_determinant(x[1] + at_ * factor_); break;
        case Kind::Eigh: eigh(x[0] + matrix, y[0] + line, y[1] + matrix); break;
        case Kind::OverGaps: divide_by_gaps(x[0] + line, {x[1] + matrix, rows_}, {y[0] + matrix, rows_}); break;
      }
    }
  }

  std::size_t scratch_bytes() const override { return scratch_.bytes() + copy_.bytes(); }

 private:
  Index scratch_count() const {
    switch (dense_.kind) {
      case Kind::Product: return kernels::product_scratch(rows_, depth_, columns_);
      case Kind::Solve: return kernels::product_scratch(rows_, rows_, columns_);
      case Kind::Cholesky:
      case Kind::Lu:
      case Kind::Inverse: return kernels::product_scratch(rows_, rows_, rows_);
      case Kind::Eigh: return kernels::eigh_scratch(rows_);
      default: return 0;
    }
  }

  /// `fault()` says what is wrong with the present matrix.
  void note(auto fault) const {
    FailureLog::note(site_.line, site_.routine.name, [&] {
      return fmt::format("{} {}", batch_ == 1 ? "the matrix" : fmt::format("matrix {} of the batch", at_), fault());
    });
  }

  void multiply(const double* left, const double* right, double* result) const {
    const kernels::Product product{stored(left, rows_, depth_, dense_.transposes_left),
                                   stored(right, depth_, columns_, dense_.transposes_right), rows_, depth_, columns_};
    kernels_.multiply(product, {result, columns_}, scratch_.data());
    if (dense_.is_guarded && kernels_.may_have_nan(result, rows_ * columns_))
      kernels::repair_product(product, {result, columns_});
  }

  void blend(Matrix m, Rows result) const {
    const auto part = [](double share, double x) { return share == 0 ? 0 : share * x; };
    const auto [below, diagonal, above, from_above, from_below] = dense_.shares;
    for (Index i = 0; i < rows_; ++i) {
      for (Index j = 0; j < i; ++j) {
        const double lower = m(i, j);
        const double upper = m(j, i);
        result(i, j) = part(below, lower) + part(from_above, upper);
        result(j, i) = part(above, upper) + part(from_below, lower);
      }
      result(i, i) = part(diagonal, m(i, i));
    }
  }

  void copy_diagonal(const double* matrix, double* result) const {
    for (Index i = 0; i < rows_; ++i) result[i] = matrix[i * (rows_ + 1)];
  }

  void fill_diagonal(double* matrix, auto entry) const {
    std::fill_n(matrix, square_, 0);
    for (Index i = 0; i < rows_; ++i) matrix[i * (rows_ + 1)] = entry(i);
  }

  void cholesky(const double* matrix, double* factor) const {
    const Index done = kernels_.cholesky(matrix, rows_, factor, scratch_.data());
    if (done == rows_) return;
    std::fill_n(factor, square_, kNaN);
    note([&] {
      const double* row = matrix + done * rows_;
      const bool is_finite = std::all_of(row, row + done + 1, [](double x) { return std::isfinite(x); });
      return is_finite ? fmt::format("is not positive definite, from row {} on", done)
                       : fmt::format("is not finite in row {}", done);
    });
  }

  void lu(const double* matrix, double* factor) const {
    std::copy_n(matrix, square_, factor);
    kernels_.lu(factor, rows_, factor + square_, scratch_.data());
  }

  /// It notes that.
  bool is_singular(const double* factor) const {
    for (Index i = 0; i < rows_; ++i) {
      if (factor[i * (rows_ + 1)] != 0) continue;
      note([] { return "is singular"; });
      return true;
    }
    return false;
  }

  void exchange_rows(const double* pivots, Rows x, bool backwards) const {
    for (Index step = 0; step < rows_; ++step) {
      const Index k = backwards ? rows_ - 1 - step : step;
      const auto other = static_cast<Index>(pivots[k]);
      if (other != k) std::swap_ranges(x.from(k, 0).data, x.from(k + 1, 0).data, x.from(other, 0).data);
    }
  }

  /// `x` has no gaps between its rows.
  void solve_in_place(const double* factor, Rows x, bool guards) const {
    const bool transposes = dense_.transposes_left;
    const auto substitute = [&](const Triangular& matrix) {
      if (guards) return kernels::substitute_guarded(matrix, x, x.step);
      kernels_.substitute(matrix, x, x.step, scratch_.data());
    };
    const Triangular triangle{{factor, rows_}, rows_, dense_.structure != Structure::Upper};
    if (dense_.structure == Structure::Positive) {
      substitute(triangle);
      substitute(triangle.transposed());
    } else if (dense_.structure == Structure::General) {
      const Triangular lower{triangle.entries, rows_, true, true};
      const Triangular upper{triangle.entries, rows_, false};
      if (!transposes) exchange_rows(factor + square_, x, false);
      substitute(transposes ? upper.transposed() : lower);
      substitute(transposes ? lower.transposed() : upper);
      if (transposes) exchange_rows(factor + square_, x, true);
    } else {
      substitute(transposes ? triangle.transposed() : triangle);
    }
  }

  void solve(const double* factor, const double* right, double* result) const {
    const Index count = rows_ * columns_;
    if (!dense_.is_guarded && is_singular(factor)) {
      std::fill_n(result, count, kNaN);
      return;
    }
    const Rows x{solves_in_copy_ ? copy_.data() : result, columns_};
    for (const bool guards : {false, true}) {
      if (solves_in_copy_) {
        kernels_.copy({right, 1, rows_}, rows_, columns_, x);
      } else {
        std::copy_n(right, count, result);
      }
      solve_in_place(factor, x, guards);
      if (!dense_.is_guarded || !kernels_.may_have_nan(x.data, count)) break;
    }
    if (solves_in_copy_) kernels_.copy(x.view().transposed(), columns_, rows_, {result, rows_});
  }

  void invert(const double* factor, double* inverse) const {
    if (dense_.structure == Structure::Positive)
      return kernels_.invert_positive(factor, rows_, inverse, scratch_.data());
    fill_diagonal(inverse, [](Index) { return 1; });
    solve_in_place(factor, {inverse, rows_}, false);
    if (is_singular(factor)) std::fill_n(inverse, square_, kNaN);
  }

  double log_determinant(const double* factor) const {
    double sum = 0;
    for (Index i = 0; i < rows_; ++i) sum += std::log(std::abs(factor[i * (rows_ + 1)]));
    if (std::isinf(sum)) is_singular(factor);
    return dense_.structure == Structure::Positive ? 2 * sum : sum;
  }

  void eigh(const double* matrix, double* values, double* vectors) const {
    if (kernels_.eigh(matrix, rows_, values, vectors, scratch_.data())) return;
    std::fill_n(values, rows_, kNaN);
    std::fill_n(vectors, square_, kNaN);
    note([] { return "is not finite, or its eigenvalues did not converge"; });
  }

  void divide_by_gaps(const double* values, Matrix m, Rows result) const {
    if (rows_ == 0) return;
    const double rounding = 4 * static_cast<double>(rows_) * std::numeric_limits<double>::epsilon() *
                            std::max(std::abs(values[0]), std::abs(values[rows_ - 1]));
    bool has_failed = false;
    for (Index i = 0; i < rows_; ++i) {
      for (Index j = 0; j < rows_; ++j) {
        const double gap = values[j] - values[i];
        const bool counts = i != j && m(i, j) != 0;
        result(i, j) = counts ? m(i, j) / gap : 0;
        if (!counts || !(std::abs(gap) <= rounding)) continue;
        result(i, j) = kNaN;
        if (std::exchange(has_failed, true)) continue;
        note([&] {
          return fmt::format(
              "has eigenvalues {} and {} equal to within rounding, so its eigenvectors have no derivative", i, j);
        });
      }
    }
  }

  const Dense& dense_;
  const RoutineSite& site_;
  const kernels::DenseKernels& kernels_;
  Index batch_;
  Index rows_;
  Index depth_;
  Index columns_;
  Index square_;  ///< The elements of a square matrix,
  Index factor_;  ///< and of its factor.
  bool solves_in_copy_;
  Block scratch_;
  Block copy_;
  Index at_ = 0;  ///< In the batch.
};

}  // namespace

std::unique_ptr<RoutineRunner> make_runner(const Dense& dense, const RoutineSite& site) {
  return std::make_unique<DenseRunner>(dense, site);
}

}  // namespace vecfuse::ir

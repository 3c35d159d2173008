#include "ir/specialise/rewrites/least_squares.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "ir/specialise/rewrites/bound_data.hpp"

namespace vecfuse::ir {
namespace {

/// How many rows are factorised at a time, in the first cache.
constexpr std::size_t kBlockRows = 128;

/// Far from the centre, rounding errors are this many times as large as they are as the program is written.
constexpr double kMostAmplification = 32;
/// A ridge that only keeps rounding errors out of a fit, and one that bounds its amplification. Both are relative.
constexpr double kWeakRidge = 0x1p-24;
constexpr double kFaintRidge = 0x1p-44;  ///< Just above what rounding leaves of a column that is collinear.
constexpr double kStrongRidge = 0.5 / kMostAmplification;

double dot(const double* a, const double* b, std::size_t count) {
  std::array<double, 8> totals{};
  std::size_t at = 0;
  for (; at + totals.size() <= count; at += totals.size()) {
    for (std::size_t lane = 0; lane < totals.size(); ++lane) totals[lane] += a[at + lane] * b[at + lane];
  }
  return std::inner_product(a + at, a + count, b + at, std::reduce(totals.begin(), totals.end()));
}

/// Some rows, column by column.
struct Rows {
  double* first;
  std::size_t count;
  std::size_t stride;

  double* column(std::size_t k) const { return first + k * stride; }
};

/// Householder reflections that move the first `steps` columns of `rows` into the triangular rows at `factor`.
void eliminate(double* factor, std::size_t steps, std::size_t columns, const Rows& rows) {
  for (std::size_t k = 0; k < steps; ++k, factor += columns) {
    const double* below = rows.column(k);
    const double squares = dot(below, below, rows.count);
    if (squares < 0x1p-900) continue;  // What rounding has left of a column that was eliminated already.
    const double norm = -std::copysign(std::sqrt(factor[k] * factor[k] + squares), factor[k]);
    const double head = factor[k] - norm;
    factor[k] = norm;
    for (std::size_t j = k + 1; j < columns; ++j) {
      double* other = rows.column(j);
      const double share = (head * factor[j] + dot(below, other, rows.count)) / (norm * head);
      factor[j] += share * head;
      for (std::size_t at = 0; at < rows.count; ++at) other[at] += share * below[at];
    }
  }
}

/// The step that minimises |R step + c|^2 + |ridge * norms * step|^2, for the rows [R c].
std::vector<double> ridge_step(Table factor, std::span<const double> norms, double ridge) {
  const std::size_t count = norms.size();
  Table penalty(count + 1, count);
  for (std::size_t k = 0; k < count; ++k) penalty[k][k] = ridge * norms[k];
  eliminate(factor[0], count, count + 1, {penalty[0], count, count});
  std::vector<double> step(count);
  for (std::size_t k = count; k-- > 0;) {
    if (norms[k] > 0) step[k] = -(factor[k][count] + dot(factor[k], step.data(), count)) / factor[k][k];
  }
  return step;
}

double weighted_norm(const double* values, std::span<const double> norms) {
  double squares = 0;
  for (std::size_t k = 0; k < norms.size(); ++k) squares += (values[k] * norms[k]) * (values[k] * norms[k]);
  return std::sqrt(squares);
}

double column_squares(const Table& table, std::size_t column) {
  double squares = 0;
  for (std::size_t at = column; at < table.numbers.size(); at += table.columns)
    squares += table.numbers[at] * table.numbers[at];
  return squares;
}

using Numbers = std::array<double, kBlockRows>;

/// A sum of products for each row of a block, to twice the usual precision.
class ExactSums {
 public:
  void add(const double* column, std::size_t count, auto coefficient_at) {
    for (std::size_t at = 0; at < count; ++at) {
      const double x = high_half(column[at]);
      const double b = high_half(coefficient_at(at));
      const double total = high_[at] + x * b;
      const double added = total - high_[at];
      low_[at] += ((high_[at] - (total - added)) + (x * b - added)) +
                  (x * (coefficient_at(at) - b) + (column[at] - x) * coefficient_at(at));
      high_[at] = total;
    }
  }

  double operator[](std::size_t at) const { return high_[at] + low_[at]; }

 private:
  /// The upper half of a number's digits, so that the product of two is exact.
  static double high_half(double x) { return std::bit_cast<double>(std::bit_cast<std::uint64_t>(x) >> 27 << 27); }

  Numbers high_{};
  Numbers low_{};
};

/// The rows of a block. Where they are whole panels, as all rows in their own order are, they are read in runs.
struct RowList : std::span<const Row> {
  explicit RowList(std::span<const Row> rows)
      : std::span<const Row>(rows),
        is_panels(size() % kPanelRows == 0 && front() % kPanelRows == 0 && back() - front() + 1 == size() &&
                  std::ranges::is_sorted(rows)) {}

  bool is_panels;
};

void multiply_by(const Column& column, const RowList& rows, double* numbers) {
  for (std::size_t at = 0; !rows.is_panels && at < rows.size(); ++at) numbers[at] *= column[rows[at]];
  for (std::size_t begin = 0; rows.is_panels && begin < rows.size(); begin += kPanelRows) {
    const double* panel = &column[rows[begin]];
    for (std::size_t at = 0; at < kPanelRows; ++at) numbers[begin + at] *= panel[at];
  }
}

void read(const Regressor& regressor, const RowList& rows, double* numbers) {
  std::fill_n(numbers, rows.size(), regressor.sign);
  if (regressor.entries) multiply_by(*regressor.entries, rows, numbers);
  if (regressor.factors != nullptr) multiply_by({regressor.factors}, rows, numbers);
}

/// Between these, the square of a product of three numbers is still in range.
constexpr double kLeast = 0x1p-150;
constexpr double kMost = 0x1p150;

/// Whether each is 0 or has a size from `least` to kMost. By integers, which vectorise.
bool are_moderate(const double* numbers, std::size_t count, double least = kLeast) {
  std::int64_t signs = 0;
  for (const double number : std::span(numbers, count)) {
    const auto size = std::bit_cast<std::int64_t>(std::abs(number));
    signs |= (std::bit_cast<std::int64_t>(kMost) - size) | ((size - std::bit_cast<std::int64_t>(least)) & -size);
  }
  return signs >= 0;
}

class Factorisation {
 public:
  explicit Factorisation(const Regression& regression)
      : regression_(regression),
        locals_(regression.local.size()),
        shareds_(regression.shared.size()),
        last_(locals_ + shareds_),
        classes_(regression.classes->count()),
        rows_of_class_(locals_ + (regression.pools ? 0 : 1)),
        factors_{rows_of_class_, Table(classes_ * rows_of_class_, last_ + 1), Table(classes_, locals_),
                 Table(shareds_ + 1, shareds_ + 1), std::vector<double>(shareds_)},
        block_(last_ + 1, kBlockRows) {
    sort_rows();
  }

  std::optional<Factors> run() {
    // A first fit needs only some of the rows, unless each class has coefficients of its own.
    constexpr std::size_t kBlocksOfSample = 32;
    const std::size_t stride = locals_ > 0 ? 1 : std::max<std::size_t>(order_.size() / kBlockRows / kBlocksOfSample, 1);
    if (!factorise_rows(stride)) return std::nullopt;
    constexpr int kMostFits = 3;  // Each gains nearly all digits on the last.
    for (int fit = 0; fit < kMostFits && (fit == 0 || squares_of(last_) > 2 * unexplained()); ++fit) {
      // Some small classes are nearly collinear by chance, and lose little without a centre. Many would lose more.
      constexpr std::size_t kOneIn = 8;
      if (kOneIn * move_centres() > order_.size() && fit == 0) return std::nullopt;
      if (!factorise_rows(1)) return std::nullopt;
    }
    // Tiny entries, as in the tails of a basis function, are lost in the rounding of a column's others.
    for (std::size_t k = locals_; k < last_; ++k) {
      if (has_tiny_entries_[k] && squares_of(k) < kLeast) return std::nullopt;
    }
    const double outcome = std::sqrt(squares_of_known_);
    const double fitted = weighted_norm(factors_.shared_centre.data(), shared_norms());
    if (fitted > kMostAmplification * outcome || is_nearly_collinear()) return std::nullopt;
    const double residual = std::sqrt(unexplained());
    factors_.cancellation = (outcome + fitted) / residual;
    factors_.worst_cancellation = condition() * outcome / residual;
    const double typical = residual / std::sqrt(static_cast<double>(order_.size()));
    if (regression_.pools && typical > 0x1p-400 && typical < 0x1p-10)
      factors_.unit = std::ldexp(1, std::ilogb(typical));
    for (Table* table : {&factors_.local, &factors_.shared}) {
      for (double& number : table->numbers) number /= factors_.unit;
    }
    return std::move(factors_);
  }

 private:
  void sort_rows() {
    const std::vector<Row>& class_of = regression_.classes->class_of;
    if (std::ranges::all_of(class_of, [](Row number) { return number == 0; })) {
      order_.resize(class_of.size());
      return std::iota(order_.begin(), order_.end(), 0);
    }
    std::vector<Row> next(classes_ + 1);
    for (const Row number : class_of) {
      if (number != RowClasses::kLeftOut) ++next[number + 1];
    }
    std::partial_sum(next.begin(), next.end(), next.begin());
    order_.resize(next.back());
    for (Row row = 0; row < class_of.size(); ++row) {
      if (class_of[row] != RowClasses::kLeftOut) order_[next[class_of[row]]++] = row;
    }
  }

  /// Reflections keep the norm of each column.
  double squares_of(std::size_t column) const {
    return column_squares(factors_.local, column) +
           (column < locals_ ? 0 : column_squares(factors_.shared, column - locals_));
  }

  std::vector<double> shared_norms() const {
    std::vector<double> norms(shareds_);
    for (std::size_t k = 0; k < shareds_; ++k) norms[k] = std::sqrt(squares_of(locals_ + k));
    return norms;
  }

  /// Whether the ridge hides a direction that is more than rounding, so that the true fit may be far out along it.
  bool is_nearly_collinear() const {
    const auto left_by = [this](double ridge) {
      const std::vector<double> step = ridge_step(factors_.shared, shared_norms(), ridge);
      double squares = 0;
      for (std::size_t k = 0; k < shareds_; ++k)
        squares += std::pow(factors_.shared[k][shareds_] + dot(factors_.shared[k], step.data(), shareds_), 2);
      return squares;
    };
    const double variance = unexplained() / static_cast<double>(order_.size());
    return left_by(kWeakRidge) - left_by(kFaintRidge) > variance / 100;
  }

  /// The Frobenius norm of the inverse of R, for columns of norm 1.
  double condition() const {
    if (locals_ > 0) return std::numeric_limits<double>::infinity();
    const std::vector<double> norms = shared_norms();
    double squares = 0;
    for (std::size_t last = 0; last < shareds_; ++last) {
      std::vector<double> column(shareds_);
      for (std::size_t k = last + 1; k-- > 0;)
        column[k] = ((k == last ? 1 : 0) - dot(factors_.shared[k], column.data(), shareds_)) / factors_.shared[k][k];
      squares += std::pow(weighted_norm(column.data(), norms), 2);
    }
    return std::sqrt(squares);
  }

  double unexplained() const {
    double squares = factors_.shared[shareds_][shareds_] * factors_.shared[shareds_][shareds_];
    for (std::size_t k = 0; k < classes_ && !regression_.pools; ++k)
      squares += std::pow(factors_.local[k * rows_of_class_ + locals_][last_], 2);
    return squares;
  }

  /// Of one block in `stride`. Says whether their data can be squared.
  bool factorise_rows(std::size_t stride) {
    squares_of_known_ = 0;
    std::ranges::fill(factors_.local.numbers, 0);
    std::ranges::fill(factors_.shared.numbers, 0);
    for (std::size_t begin = 0; begin < order_.size(); begin += stride * kBlockRows) {
      const RowList rows(std::span<const Row>(order_).subspan(begin, std::min(kBlockRows, order_.size() - begin)));
      if (!load(rows)) return false;
      for (std::size_t first = 0, end = 1; end <= rows.size() && rows_of_class_ > 0; ++end) {
        if (end < rows.size() && class_at_[end] == class_at_[first]) continue;
        eliminate(factors_.local[class_at_[first] * rows_of_class_], rows_of_class_, last_ + 1,
                  {block_[0] + first, end - first, kBlockRows});
        first = end;
      }
      if (regression_.pools)
        eliminate(factors_.shared[0], shareds_ + 1, shareds_ + 1, {block_[locals_], rows.size(), kBlockRows});
    }
    return true;
  }

  /// Fills the block with [X e] for these rows.
  bool load(const RowList& rows) {
    const std::size_t count = rows.size();
    Numbers roots;
    read({.factors = regression_.weights}, rows, roots.data());
    for (std::size_t at = 0; regression_.weights != nullptr && at < count; ++at) roots[at] = std::sqrt(roots[at]);
    for (std::size_t at = 0; at < count; ++at) class_at_[at] = regression_.classes->class_of[rows[at]];

    bool is_moderate = are_moderate(roots.data(), count);
    ExactSums sums;
    double* residuals = block_[last_];
    for (const Regressor& known : regression_.known) {
      read(known, rows, residuals);
      is_moderate = is_moderate && are_moderate(residuals, count) && are_moderate(&known.coefficient, 1);
      sums.add(residuals, count, [b = known.coefficient](std::size_t) { return b; });
    }
    for (std::size_t at = 0; at < count; ++at) residuals[at] = roots[at] * sums[at];
    squares_of_known_ += dot(residuals, residuals, count);

    for (std::size_t k = 0; k < last_; ++k) {
      double* column = block_[k];
      read(k < locals_ ? regression_.local[k] : regression_.shared[k - locals_], rows, column);
      if (!are_moderate(column, count)) {
        is_moderate = is_moderate && k >= locals_ && are_moderate(column, count, 0);
        has_tiny_entries_[k] = true;
      }
      if (k < locals_) {
        sums.add(column, count, [&](std::size_t at) { return factors_.local_centres[class_at_[at]][k]; });
      } else {
        sums.add(column, count, [b = factors_.shared_centre[k - locals_]](std::size_t) { return b; });
      }
      for (std::size_t at = 0; regression_.weights != nullptr && at < count; ++at) column[at] *= roots[at];
    }
    for (std::size_t at = 0; at < count; ++at) residuals[at] = roots[at] * sums[at];
    return is_moderate;
  }

  /// Fits what the present centres leave: the shared coefficients first, and then each class's own.
  /// Gives how many rows belong to classes whose fit lies too far out to be their centre.
  std::size_t move_centres() {
    const std::vector<double> shared_step = ridge_step(factors_.shared, shared_norms(), kWeakRidge);
    for (std::size_t k = 0; k < shareds_; ++k) factors_.shared_centre[k] += shared_step[k];
    Table own(locals_, locals_ + 1);
    std::vector<double> norms(locals_);
    std::vector<bool> is_far(classes_);
    for (std::size_t number = 0; number < classes_ && locals_ > 0; ++number) {
      for (std::size_t k = 0; k < locals_; ++k) {
        const double* row = factors_.local[number * rows_of_class_ + k];
        std::copy_n(row, locals_, own[k]);
        own[k][locals_] = row[last_] + dot(row + locals_, shared_step.data(), shareds_);
      }
      for (std::size_t k = 0; k < locals_; ++k) norms[k] = std::sqrt(column_squares(own, k));
      std::vector<double> step = ridge_step(own, norms, kWeakRidge);
      is_far[number] = weighted_norm(step.data(), norms) > kMostAmplification * std::sqrt(column_squares(own, locals_));
      if (is_far[number]) step = ridge_step(own, norms, kStrongRidge);
      for (std::size_t k = 0; k < locals_; ++k) factors_.local_centres[number][k] += step[k];
    }
    if (std::ranges::none_of(is_far, std::identity())) return 0;
    return std::ranges::count_if(order_, [&](Row row) { return is_far[regression_.classes->class_of[row]]; });
  }

  const Regression& regression_;
  std::size_t locals_;
  std::size_t shareds_;
  std::size_t last_;  ///< The column of the residuals.
  std::size_t classes_;
  std::size_t rows_of_class_;
  Factors factors_;
  double squares_of_known_ = 0;
  std::vector<Row> order_;  ///< Class by class.
  Table block_;             ///< Column by column.
  std::array<Row, kBlockRows> class_at_{};
  std::vector<bool> has_tiny_entries_ = std::vector<bool>(last_);  ///< By column.
};

}  // namespace

std::optional<Factors> factorise(const Regression& regression) {
  const std::size_t columns = regression.local.size() + regression.shared.size() + 2;
  require_memory_to_rewrite(regression.classes->class_of.size() * sizeof(Row) +
                            regression.classes->count() * (regression.local.size() + 1) * columns * sizeof(double));
  return Factorisation(regression).run();
}

}  // namespace vecfuse::ir

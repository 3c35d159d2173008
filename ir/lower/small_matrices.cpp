// The textbook algorithms, written out entry by entry. Each entry is a scalar, or a vector over the batch.

#include <algorithm>
#include <limits>

#include "ir/lower/algebra.hpp"

namespace vecfuse::ir::small {
namespace {

using Entries = std::vector<Value>;

/// A square matrix, and beside it any right-hand sides as further columns.
class Table {
 public:
  Table(std::size_t order, std::span<const Value> square) {
    for (std::size_t i = 0; i < order; ++i)
      rows_.emplace_back(square.begin() + std::ptrdiff_t(i * order), square.begin() + std::ptrdiff_t((i + 1) * order));
  }

  std::size_t order() const { return rows_.size(); }
  std::size_t columns() const { return rows_[0].size(); }
  Value& operator()(std::size_t i, std::size_t j) { return rows_[i][j]; }

  void add_column(auto entry) {
    for (std::size_t i = 0; i < order(); ++i) rows_[i].push_back(entry(i));
  }
  /// Row by row, of the columns from `first` on.
  Entries entries(std::size_t first = 0) const {
    Entries all;
    for (const Entries& row : rows_) all.insert(all.end(), row.begin() + std::ptrdiff_t(first), row.end());
    return all;
  }

 private:
  std::vector<Entries> rows_;
};

std::size_t order_of(const Tensor& a) { return static_cast<std::size_t>(a.shape.back().constant()); }

/// Adds an array over the batch for each position along the last `core` axes.
void split_entries(const Tensor& t, std::size_t core, std::vector<Tensor>& entries) {
  const std::size_t rank = t.rank() - core;
  Axes batch = t.layout.unrolled;
  std::erase_if(batch, [rank](std::size_t axis) { return axis >= rank; });
  Axes unrolled = batch;
  for (std::size_t axis = rank; axis < t.rank(); ++axis) unrolled.push_back(axis);
  const Tensor source = arrange(t, layout_unrolling(t, unrolled));
  const std::size_t count = source.pieces.size() / static_cast<std::size_t>(t.count(batch).constant());
  for (std::size_t k = 0; k < count; ++k) {
    Tensor entry{t.context, {t.shape.begin(), t.shape.end() - std::ptrdiff_t(core)}, {batch, source.layout.flat}, {}};
    for (std::size_t piece = k; piece < source.pieces.size(); piece += count)
      entry.pieces.push_back(source.pieces[piece]);
    entries.push_back(std::move(entry));
  }
}

/// `function` takes the table of a matrix, with the column of `b` if there is one. It gives the entries of a result
/// that has `core` axes.
Tensor map_matrices(const Tensor& a, const Tensor* b, std::size_t core, const std::function<Entries(Table)>& function) {
  const std::size_t order = order_of(a);
  std::vector<Tensor> operands;
  split_entries(a, 2, operands);
  if (b != nullptr) split_entries(unroll(*b), 1, operands);
  Entries pieces;
  Tensor result = map_all(operands, [&](std::span<const Value> given) {
    Table table(order, given);
    if (b != nullptr) table.add_column([&](std::size_t i) { return given[order * order + i]; });
    const Entries entries = function(std::move(table));
    pieces.insert(pieces.end(), entries.begin(), entries.end());
    return entries[0];
  });
  for (std::size_t k = 0; k < core; ++k) {
    result.layout.unrolled.push_back(result.rank());
    result.shape.push_back(a.shape.back());
  }
  result = assemble(*a.context, result.shape, result.layout, std::move(pieces));
  return std::ssize(result.pieces) <= kMostPieces ? result : arrange(result, layout_unrolling(result, {}));
}

/// Into the lower triangle. Like the kernel, it makes all entries NaN if it fails.
Entries factor_positive(Table m) {
  Value is_definite = 1;
  for (std::size_t j = 0; j < m.order(); ++j) {
    for (std::size_t i = j; i < m.order(); ++i)
      for (std::size_t k = 0; k < j; ++k) m(i, j) = m(i, j) - m(i, k) * m(j, k);
    is_definite = is_definite && m(j, j) > 0 && m(j, j) < std::numeric_limits<double>::infinity();
    m(j, j) = sqrt(m(j, j));
    for (std::size_t i = j + 1; i < m.order(); ++i) m(i, j) = m(i, j) / m(j, j);
  }
  const Value fault = select(is_definite, 0, std::numeric_limits<double>::quiet_NaN());
  for (std::size_t i = 0; i < m.order(); ++i)
    for (std::size_t j = 0; j < m.order(); ++j) m(i, j) = j <= i ? m(i, j) + fault : fault;
  return m.entries();
}

/// Gaussian elimination with partial pivoting. What it leaves below the diagonal is not to be read.
void eliminate(Table& m) {
  for (std::size_t k = 0; k < m.order(); ++k) {
    for (std::size_t i = k + 1; i < m.order(); ++i) {
      const Value is_larger = abs(m(i, k)) > abs(m(k, k));
      for (std::size_t j = k; j < m.columns(); ++j) {
        const Value upper = m(k, j);
        m(k, j) = select(is_larger, m(i, j), upper);
        m(i, j) = select(is_larger, upper, m(i, j));
      }
    }
    // A column of zeros must leave the determinant 0, and not NaN.
    const Value pivot = select(m(k, k) == 0, 1, m(k, k));
    for (std::size_t i = k + 1; i < m.order(); ++i)
      for (std::size_t j = k + 1; j < m.columns(); ++j) m(i, j) = m(i, j) - m(i, k) / pivot * m(k, j);
  }
}

void substitute(Table& m, bool is_lower, bool transposes = false) {
  const auto row = [&](std::size_t step) { return is_lower != transposes ? step : m.order() - 1 - step; };
  for (std::size_t j = m.order(); j < m.columns(); ++j) {
    for (std::size_t step = 0; step < m.order(); ++step) {
      const std::size_t i = row(step);
      for (std::size_t known = 0; known < step; ++known) {
        const std::size_t k = row(known);
        m(i, j) = m(i, j) - (transposes ? m(k, i) : m(i, k)) * m(k, j);
      }
      m(i, j) = m(i, j) / m(i, i);
    }
  }
}

/// The table holds the factor if the structure is Positive.
Entries solve(Structure structure, Table m) {
  if (structure == Structure::General) eliminate(m);
  substitute(m, structure == Structure::Lower || structure == Structure::Positive);
  if (structure == Structure::Positive) substitute(m, true, true);
  return m.entries(m.order());
}

Tensor factor_if_positive(Structure structure, const Tensor& a) {
  return structure == Structure::Positive ? small::cholesky(a) : a;
}

}  // namespace

bool fits(const Tensor& a) {
  const Size& order = a.shape.back();
  return a.context->most_pieces() > 1 && order.is_constant() && order.constant() >= 1 &&
         order.constant() <= kSmallOrder;
}

Tensor mirrored(const Tensor& a) {
  return map_matrices(a, nullptr, 2, [](Table m) {
    for (std::size_t i = 0; i < m.order(); ++i)
      for (std::size_t j = 0; j < i; ++j) m(j, i) = m(i, j);
    return m.entries();
  });
}

Tensor cholesky(const Tensor& a) { return map_matrices(a, nullptr, 2, factor_positive); }

Tensor solve_lines(Structure structure, const Tensor& a, const Tensor& b) {
  return map_matrices(factor_if_positive(structure, a), &b, 1, [=](Table m) { return solve(structure, std::move(m)); });
}

Tensor inverse(Structure structure, const Tensor& a) {
  return map_matrices(factor_if_positive(structure, a), nullptr, 2, [=](Table m) {
    for (std::size_t j = 0; j < m.order(); ++j) m.add_column([j](std::size_t i) { return i == j ? 1.0 : 0.0; });
    return solve(structure, std::move(m));
  });
}

Tensor log_determinant(Structure structure, const Tensor& a) {
  return map_matrices(factor_if_positive(structure, a), nullptr, 0, [=](Table m) {
    if (structure == Structure::General) eliminate(m);
    Value sum = log(abs(m(0, 0)));
    for (std::size_t i = 1; i < m.order(); ++i) sum = sum + log(abs(m(i, i)));
    return Entries{structure == Structure::Positive ? 2 * sum : sum};
  });
}

}  // namespace vecfuse::ir::small

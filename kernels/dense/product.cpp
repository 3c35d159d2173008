// Products that are small or thin, for which Eigen's copies of both operands would take longer than the arithmetic.

#include <algorithm>
#include <array>

#include "kernels/dense/blocking.hpp"
#include "kernels/dense/lanes.hpp"
#include "kernels/dense/simd.hpp"

namespace vecfuse::kernels::VECFUSE_SIMD {
namespace {

/// A tile of the result stays in registers.
constexpr Index kTileRows = 4;
constexpr Index kTileVectors = kWidth == 8 ? 4 : 3;
static_assert(kTileVectors * kWidth <= kMostPanelColumns);

/// The result becomes `sign` times the product, plus what it was if that is kept.
struct Update {
  double sign;
  bool keeps;
};

/// Whose columns fill `kVectors` vectors, the last perhaps in part, and whose right operand has contiguous rows.
template <Index kRows, Index kVectors, bool kIsWhole = false>
void multiply_tile(const Product& product, Index first_row, Update update, Rows result) {
  const auto [left, right, rows, depth, columns] = product;
  const Index last_lanes = kIsWhole ? kWidth : columns - (kVectors - 1) * kWidth;
  std::array<std::array<Lanes, kVectors>, kRows> sums;
#pragma GCC unroll 16
  for (Index k = 0; k < kRows * kVectors; ++k) sums[k / kVectors][k % kVectors] = Lanes{};
  for (Index k = 0; k < depth; ++k) {
    std::array<Lanes, kVectors> row;
#pragma GCC unroll 4
    for (Index v = 0; v < kVectors; ++v) {
      const double* from = right.data + k * right.row_step + v * kWidth;
      row[v] = kIsWhole || v + 1 < kVectors ? load(from) : load(from, last_lanes);
    }
#pragma GCC unroll 8
    for (Index i = 0; i < kRows; ++i) {
      const double factor = left(first_row + i, k);
#pragma GCC unroll 4
      for (Index v = 0; v < kVectors; ++v) sums[i][v] += factor * row[v];
    }
  }
#pragma GCC unroll 16
  for (Index k = 0; k < kRows * kVectors; ++k) {
    const Index v = k % kVectors;
    const Index lanes = v + 1 < kVectors ? kWidth : last_lanes;
    double* to = &result(first_row + k / kVectors, v * kWidth);
    const Lanes term = update.sign * sums[k / kVectors][v];
    store(to, update.keeps ? load(to, lanes) + term : term, lanes);
  }
}

template <Index kVectors>
void multiply_panel(const Product& product, Update update, Rows result) {
  if constexpr (kVectors > 1) {
    if (product.columns <= (kVectors - 1) * kWidth) return multiply_panel<kVectors - 1>(product, update, result);
  }
  Index i = 0;
  // With 16 registers, the widest tile has none to spare for a mask.
  if (kVectors == kTileVectors && product.columns == kVectors * kWidth) {
    for (; i + kTileRows <= product.rows; i += kTileRows)
      multiply_tile<kTileRows, kTileVectors, true>(product, i, update, result);
  }
  // A narrow tile takes more rows, or its few sums would wait for each other.
  if constexpr (2 * kVectors <= kTileVectors) {
    for (; i + 2 * kTileRows <= product.rows; i += 2 * kTileRows)
      multiply_tile<2 * kTileRows, kVectors>(product, i, update, result);
  }
  for (; i + kTileRows <= product.rows; i += kTileRows) multiply_tile<kTileRows, kVectors>(product, i, update, result);
  for (; i + 2 <= product.rows; i += 2) multiply_tile<2, kVectors>(product, i, update, result);
  if (i < product.rows) multiply_tile<1, kVectors>(product, i, update, result);
}

void multiply_by_panels(const Product& product, Update update, Rows result, double* scratch) {
  constexpr Index kPanelColumns = kTileVectors * kWidth;
  // A copy has aligned rows that lie together, which pays if it is read often.
  constexpr Index kManyRows = 48;
  const bool copies = product.right.column_step != 1 || product.rows >= kManyRows;
  for (Index k = 0; k < product.depth; k += kPanelDepth) {
    for (Index j = 0; j < product.columns; j += kPanelColumns) {
      Product panel{product.left.from(0, k), product.right.from(k, j), product.rows,
                    std::min(kPanelDepth, product.depth - k), std::min(kPanelColumns, product.columns - j)};
      if (copies) {
        copy(panel.right, panel.depth, panel.columns, {scratch, kPanelColumns});
        panel.right = {scratch, kPanelColumns};
      }
      multiply_panel<kTileVectors>(panel, {update.sign, update.keeps || k > 0}, result.from(0, j));
    }
  }
}

/// Contiguous rows times a contiguous column.
template <Index kRows>
void multiply_rows(const Product& product, Index first_row, Update update, Rows result) {
  const Matrix left = product.left.from(first_row, 0);
  std::array<Lanes, kRows> sums{};
  const auto add = [&](Index k, auto... count) {
    const Lanes lanes = load(product.right.data + k, count...);
#pragma GCC unroll 4
    for (Index i = 0; i < kRows; ++i) sums[i] += load(left.data + i * left.row_step + k, count...) * lanes;
  };
  Index k = 0;
  for (; k + kWidth <= product.depth; k += kWidth) add(k);
  if (k < product.depth) add(k, product.depth - k);
#pragma GCC unroll 4
  for (Index i = 0; i < kRows; ++i)
    result(first_row + i, 0) = (update.keeps ? result(first_row + i, 0) : 0) + update.sign * total(sums[i]);
}

bool takes_dot_products(const Product& product) {
  return product.columns == 1 && product.depth > 1 && product.left.column_step == 1 && product.right.row_step == 1;
}

Product transposed(const Product& product) {
  return {product.right.transposed(), product.left.transposed(), product.columns, product.depth, product.rows};
}

void update_by(Product product, Update update, Rows result, double* scratch) {
  // A single row or column of the result may be taken as either.
  if (product.rows == 1 && takes_dot_products(transposed(product))) {
    product = transposed(product);
    result.step = 1;
  } else if (product.columns == 1 && result.step == 1 && !takes_dot_products(product)) {
    product = transposed(product);
  }
  if (takes_dot_products(product)) {
    Index i = 0;
    for (; i + kTileRows <= product.rows; i += kTileRows) multiply_rows<kTileRows>(product, i, update, result);
    for (; i < product.rows; ++i) multiply_rows<1>(product, i, update, result);
    return;
  }
  const bool is_large = std::min({product.rows, product.depth, product.columns}) >= kLargeProduct;
  if (!update.keeps && (is_large || product.depth == 0)) {
    for (Index i = 0; i < product.rows; ++i)
      for (Index j = 0; j < product.columns; ++j) result(i, j) = 0;
  }
  if (is_large) return add_large_product(product, update.sign, result, scratch);
  multiply_by_panels(product, update, result, scratch);
}

}  // namespace

void multiply(const Product& product, Rows result, double* scratch) { update_by(product, {1, false}, result, scratch); }

void subtract_product(const Product& product, Rows result, double* scratch) {
  update_by(product, {-1, true}, result, scratch);
}

}  // namespace vecfuse::kernels::VECFUSE_SIMD

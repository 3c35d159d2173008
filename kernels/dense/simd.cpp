#include "kernels/dense/simd.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "kernels/dense/kernels.hpp"
#include "kernels/dense/lanes.hpp"

namespace vecfuse::kernels::VECFUSE_SIMD {
namespace {

bool may_have_nan(const double* numbers, Index count) {
  Lanes sum{};
  Index k = 0;
  for (; k + kWidth <= count; k += kWidth) sum += load(numbers + k);
  if (k < count) sum += load(numbers + k, count - k);
  return std::isnan(total(sum));
}

/// The lanes of both from `kFirst` on, by turns.
template <std::size_t kFirst, std::size_t... k>
Lanes interleave(Lanes a, Lanes b, std::index_sequence<k...> /*lanes*/) {
  return __builtin_shufflevector(a, b, (kFirst + k / 2 + k % 2 * kWidth)...);
}

/// Of at most a vector's width each way. The source has contiguous columns.
[[gnu::always_inline]] inline void copy_block(Matrix source, Index rows, Index columns, Rows target) {
  std::array<Lanes, kWidth> block;
#pragma GCC unroll 8
  for (Index j = 0; j < kWidth; ++j) block[j] = j < columns ? load(&source(0, j), rows) : Lanes{};
#pragma GCC unroll 3
  for (Index done = 1; done < kWidth; done *= 2) {
    const std::array<Lanes, kWidth> old = block;
#pragma GCC unroll 4
    for (Index j = 0; j < kWidth / 2; ++j) {
      block[2 * j] = interleave<0>(old[j], old[j + kWidth / 2], std::make_index_sequence<kWidth>());
      block[2 * j + 1] = interleave<kWidth / 2>(old[j], old[j + kWidth / 2], std::make_index_sequence<kWidth>());
    }
  }
#pragma GCC unroll 8
  for (Index i = 0; i < kWidth; ++i)
    if (i < rows) store(&target(i, 0), block[i], columns);
}

}  // namespace

void copy(Matrix source, Index rows, Index columns, Rows target) {
  for (Index j = 0; j < columns && source.column_step != 1; j += kWidth) {
    Index i = 0;
    for (; i + kWidth <= rows && j + kWidth <= columns; i += kWidth)
      copy_block(source.from(i, j), kWidth, kWidth, target.from(i, j));
    for (; i < rows; i += kWidth)
      copy_block(source.from(i, j), lanes_for(rows - i), lanes_for(columns - j), target.from(i, j));
  }
  for (Index i = 0; i < rows && source.column_step == 1; ++i) {
    for (Index j = 0; j < columns; j += kWidth)
      store(&target(i, j), load(&source(i, j), lanes_for(columns - j)), lanes_for(columns - j));
  }
}

extern const DenseKernels kKernels{multiply, substitute, cholesky, invert_positive, lu, eigh, copy, may_have_nan};

}  // namespace vecfuse::kernels::VECFUSE_SIMD

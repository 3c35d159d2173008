#include "kernels/dense/simd.hpp"

#include "kernels/dense/kernels.hpp"
#include "kernels/dense/lanes.hpp"

namespace vecfuse::kernels::VECFUSE_SIMD {
namespace {

bool has_nan(const double* numbers, Index count) {
  decltype(Lanes() != Lanes()) found{};
  const auto look_at = [&found](Lanes lanes) { found |= lanes != lanes; };  // NOLINT(misc-redundant-expression)
  Index k = 0;
  for (; k + kWidth <= count; k += kWidth) look_at(load(numbers + k));
  if (k < count) look_at(load(numbers + k, count - k));
  for (Index lane = 1; lane < kWidth; ++lane) found[0] |= found[lane];
  return found[0] != 0;
}

}  // namespace

void copy(Matrix source, Index rows, Index columns, Rows target) {
  for (Index j = 0; j < columns && source.column_step != 1; j += kWidth) {
    // The last lanes repeat the last column, and are not stored.
    const Index count = lanes_for(columns - j);
    for (Index i = 0; i < rows; ++i) {
      Lanes lanes;
      for (Index k = 0; k < kWidth; ++k) lanes[k] = source(i, j + (k < count ? k : count - 1));
      store(&target(i, j), lanes, count);
    }
  }
  for (Index i = 0; i < rows && source.column_step == 1; ++i) {
    for (Index j = 0; j < columns; j += kWidth)
      store(&target(i, j), load(&source(i, j), lanes_for(columns - j)), lanes_for(columns - j));
  }
}

extern const DenseKernels kKernels{multiply, substitute, cholesky, invert_positive, lu, eigh, copy, has_nan};

}  // namespace vecfuse::kernels::VECFUSE_SIMD

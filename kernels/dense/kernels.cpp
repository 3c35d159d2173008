#include "kernels/dense/kernels.hpp"

#include <algorithm>

#include "kernels/dense/blocking.hpp"

namespace vecfuse::kernels {

namespace simd128 {
extern const DenseKernels kKernels;
}
namespace simd256 {
extern const DenseKernels kKernels;
}
namespace simd512 {
extern const DenseKernels kKernels;
}

const DenseKernels& dense_kernels([[maybe_unused]] int max_vector_bits) {
#ifdef VECFUSE_WIDE_KERNELS
  const auto allows = [max_vector_bits](int bits) { return max_vector_bits == 0 || max_vector_bits >= bits; };
  if (allows(512) && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) return simd512::kKernels;
  if (allows(256) && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return simd256::kKernels;
#endif
  return simd128::kKernels;
}

Index product_scratch(Index rows, Index depth, Index columns) {
  if (std::min({rows, depth, columns}) >= kLargeProduct) return kBlockDepth * (kBlockRows + kBlockColumns);
  return std::min(depth, kPanelDepth) * kMostPanelColumns;
}

Index eigh_scratch(Index order) { return kPanelDepth * kMostPanelColumns + (2 * order + 3) * order; }

}  // namespace vecfuse::kernels

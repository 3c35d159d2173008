#pragma once

#include <cstring>

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "kernels/dense/matrix.hpp"

// The widest vector of this instruction set. The rows of a small matrix end in part of one, which Eigen would take
// element by element.
namespace vecfuse::kernels::VECFUSE_SIMD {

#ifdef __AVX512F__
inline constexpr Index kWidth = 8;
#elif defined(__AVX2__)
inline constexpr Index kWidth = 4;
#else
inline constexpr Index kWidth = 2;
#endif

using Lanes = double __attribute__((vector_size(kWidth * sizeof(double))));

inline Lanes load(const double* from) {
  Lanes lanes;
  std::memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

inline void store(double* to, Lanes lanes) { std::memcpy(to, &lanes, sizeof lanes); }

/// The first `count` lanes, of which there is at least one. The others are 0.
inline Lanes load(const double* from, Index count) {
#ifdef __AVX512F__
  return _mm512_maskz_loadu_pd(static_cast<__mmask8>((1U << count) - 1), from);
#elif defined(__AVX2__)
  return _mm256_maskload_pd(from, _mm256_cmpgt_epi64(_mm256_set1_epi64x(count), _mm256_setr_epi64x(0, 1, 2, 3)));
#else
  return Lanes{from[0], count > 1 ? from[1] : 0};
#endif
}

inline void store(double* to, Lanes lanes, Index count) {
  if (count == kWidth) return store(to, lanes);
#ifdef __AVX512F__
  _mm512_mask_storeu_pd(to, static_cast<__mmask8>((1U << count) - 1), lanes);
#else
  for (Index k = 0; k < kWidth - 1; ++k)
    if (k < count) to[k] = lanes[k];
#endif
}

/// How many of the elements that are left go into the next vector.
inline Index lanes_for(Index left) { return left < kWidth ? left : kWidth; }

inline double total(Lanes lanes) {
  for (Index half = kWidth / 2; half > 0; half /= 2)
    for (Index k = 0; k < half; ++k) lanes[k] += lanes[k + half];
  return lanes[0];
}

/// `y -= factor * x`
inline void subtract_scaled(double* y, double factor, const double* x, Index count) {
  for (Index k = 0; k < count; k += kWidth) {
    const Index lanes = lanes_for(count - k);
    store(y + k, load(y + k, lanes) - factor * load(x + k, lanes), lanes);
  }
}

}  // namespace vecfuse::kernels::VECFUSE_SIMD

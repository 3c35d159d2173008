#include "jit/runtime/helpers.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace vecfuse::jit::runtime {

void apply_to_lanes(ir::ScalarFunction function, double* operands, std::int64_t lanes, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i)
    operands[i] = function(operands[i], operands[lanes + i], operands[2 * lanes + i]);
}

void clear(double* array, std::int64_t count) { std::fill_n(array, count, 0.0); }

void copy_rows(double* to, const double* from, std::int64_t begin, std::int64_t end) {
  std::copy(from + begin, from + end, to + begin);
}

void finish_streaming() {
#ifdef __SSE2__
  _mm_sfence();
#else
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

double log1p(double x, double /*unused*/, double /*also_unused*/) {
  const double sum = 1 + x;
  if (sum == 1) return x;
  const double logarithm = std::log(sum);
  // What rounding took from the sum goes back in.
  return std::isfinite(logarithm) ? logarithm + (x - (sum - 1)) / sum : logarithm;
}

}  // namespace vecfuse::jit::runtime

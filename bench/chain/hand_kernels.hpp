#pragma once

#include <array>
#include <cstddef>

// The chain written by hand. kernels.cpp is compiled once for each instruction set, so nothing here may have code: the
// linker would keep one copy of it, perhaps one that this CPU cannot run.
namespace vecfuse::bench::hand {

/// Chains up to this length have kernels of their own.
constexpr std::size_t kMaxUnrolledOps = 16;
/// A longer chain is cut into segments of this many ops, a whole number of `+ * - /` cycles, and a last segment.
constexpr std::size_t kInnerSegmentOps = 8;

/// Consecutive ops of the chain, on a range of rows. A kernel uses only the pointers that its mode needs.
struct Segment {
  std::size_t rows;    ///< At least the kernel's lanes.
  std::size_t stride;  ///< From one op's operand to the next, in `x`, `direction` and `gradient`.
  const double* x;
  const double* direction;
  double* gradient;
  // The accumulator before the first op.
  const double* start;
  const double* start_tangent;
  double* start_adjoint;
  // The accumulator after the last op of an inner segment.
  double* end;
  double* end_tangent;
  const double* end_adjoint;
};

struct Sums {
  double value;
  double tangent;
};

using Kernel = Sums (*)(const Segment&);

struct ModeKernels {
  Kernel value;
  Kernel gradient;
  Kernel streaming_gradient;  ///< Bypasses the caches. Needs whole, aligned vectors. Null where there is none.
  Kernel jvp;
};

struct KernelSet {
  const char* name;
  std::size_t lanes;
  std::array<ModeKernels, kMaxUnrolledOps> last_segment;  ///< By the number of ops, less 1.
  std::array<ModeKernels, kMaxUnrolledOps> floor;  ///< The same loads and stores as `last_segment`, and no chain.
  ModeKernels inner_segment;
};

extern const KernelSet scalar_kernels;
extern const KernelSet baseline_kernels;  ///< The vectors that every CPU of this architecture has.
extern const KernelSet avx2_kernels;      ///< On x86-64 only.
extern const KernelSet avx512_kernels;    ///< On x86-64 only.

}  // namespace vecfuse::bench::hand

#pragma once

#include <array>
#include <cstdint>

#include "ir/math/op.hpp"

namespace vecfuse::interp {

/// One op applied to whole vectors. `out` overlaps no operand.
struct KernelArguments {
  ir::Op op;
  bool guarded = false;           ///< For the matrix products.
  std::array<bool, 3> streams{};  ///< Which operands are vectors.
  std::int64_t rows = 1;
  std::int64_t extent = 0;  ///< What an index points into; a matrix's columns.
  double* out = nullptr;
  std::array<const double*, 3> in{};  ///< An index is passed as if it were doubles.
};

using Kernel = void (*)(const KernelArguments&);

/// By op; null for leaves, views and compound ops.
using KernelTable = std::array<Kernel, ir::kOps.size()>;

const KernelTable& arena_kernels();
const KernelTable& scalar_kernels();
/// Each width is compiled with its own instruction set, so ask only for one that the CPU has.
template <int Bits>
const KernelTable& simd_kernels();
template <>
const KernelTable& simd_kernels<128>();
template <>
const KernelTable& simd_kernels<256>();
template <>
const KernelTable& simd_kernels<512>();

}  // namespace vecfuse::interp

#pragma once

#include "jit/codegen/writer.hpp"

namespace vecfuse::jit {

/// An op between rows and a whole vector. It writes the code of a Gather or a ScatterAdd; for a MatVec or a VecMat, see
/// products.hpp.
struct Mapping {
  Writer& writer;
  llvm::Value* whole;   ///< The vector that is read, or added to.
  llvm::Value* map;     ///< The index or the matrix.
  llvm::Value* extent;  ///< The length of `whole`.
  bool guarded;
  bool is_uniform;  ///< See ir::Variant.
  int native_lanes;
  /// If set, additions go here, to a vector for each element of `whole`, until `add_up_lanes`.
  llvm::Value* lane_sums = nullptr;

  // For the rows from `first` on, one in each lane. `is_full` unless they are a loop's last few.
  llvm::Value* gather(llvm::Value* first, int lanes, bool is_full = true) const;
  void scatter_add(llvm::Value* first, llvm::Value* values, bool is_full = true) const;

  llvm::Value* lane_sums_length() const { return writer.CreateMul(extent, writer.integer(native_lanes)); }
  void clear_lanes() const;
  void add_up_lanes() const;
};

}  // namespace vecfuse::jit

#pragma once

#include "jit/writer.hpp"

namespace vecfuse::jit {

/// Writes the code of a Gather, ScatterAdd, MatVec or VecMat: the ops between rows and a whole vector.
struct Mapping {
  Writer& writer;
  llvm::Value* whole;   ///< The vector that is read, or added to.
  llvm::Value* map;     ///< The index or the matrix.
  llvm::Value* extent;  ///< The length of `whole`.
  bool guarded;
  int native_lanes;
  /// If set, additions go here, to a vector for each element of `whole`, until `add_up_lanes`.
  llvm::Value* lane_sums = nullptr;

  // For the rows from `first` on, one in each lane.
  llvm::Value* gather(llvm::Value* first, int lanes) const;
  void scatter_add(llvm::Value* first, llvm::Value* values) const;
  llvm::Value* mat_vec(llvm::Value* first, int lanes) const;
  void vec_mat(llvm::Value* first, llvm::Value* values) const;
  /// Asks for as much of a matrix, which need not exist.
  void prefetch_rows(llvm::Value* first, int count) const;

  llvm::Value* lane_sums_length() const { return writer.CreateMul(extent, writer.integer(native_lanes)); }
  void clear_lanes() const;
  void add_up_lanes() const;
};

}  // namespace vecfuse::jit

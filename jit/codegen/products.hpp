#pragma once

#include <span>

#include "jit/codegen/mapping.hpp"

// Products with a matrix, for the rows from `first` on, which lie in one panel. Several with the same matrix share
// its loads.
namespace vecfuse::jit {

using Products = std::span<const Mapping* const>;

/// `X @ v` for each.
Values mat_vec(Products products, llvm::Value* first, int lanes);
/// `v @ X` for each, given these rows of its v.
void vec_mat(Products products, llvm::Value* first, const Values& vectors);
/// Asks for as many rows of the matrix, which need not exist.
void prefetch_rows(const Mapping& product, llvm::Value* first, int count);

}  // namespace vecfuse::jit

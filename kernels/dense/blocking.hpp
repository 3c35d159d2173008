#pragma once

#include "kernels/dense/matrix.hpp"

// The blocks of a product are fixed, and not taken from the caches, because they decide the order of its additions.
namespace vecfuse::kernels {

/// A panel of the right operand, which stays in the first cache.
inline constexpr Index kPanelDepth = 128;
inline constexpr Index kMostPanelColumns = 32;

/// From here on in all three sizes, it pays to copy both operands into blocks as Eigen does.
inline constexpr Index kLargeProduct = 256;
inline constexpr Index kBlockRows = 1024;
inline constexpr Index kBlockDepth = 256;
inline constexpr Index kBlockColumns = 192;

}  // namespace vecfuse::kernels

#pragma once

#include "ir/specialise/rewrites/rewrites.hpp"

namespace vecfuse::ir {

/// A loop over fewer rows takes little longer than it takes to start and end.
inline constexpr std::int64_t kFewestRowsToRewrite = 32;

/// Computes each reduction from fewer rows where it can: a sum of squares from a QR factor, and others from one row of
/// each class of equal ones.
void shorten_reductions(BoundProgram& bound, const Backend& interpreter);

}  // namespace vecfuse::ir

#pragma once

#include "jit/codegen/tile_op_writer.hpp"

namespace vecfuse::jit {

/// The lanes of a loop's last, partial iterations, and of what `emit_subloop` gives.
int tail_lanes(const Host& host);

/// Writes the subloop's loops over the rows from `begin`, which starts a panel and the slots, to `end`.
/// Gives its reductions over them.
Values emit_subloop(const LoopScope& loop, const Subloop& subloop, llvm::Value* begin, llvm::Value* end);

}  // namespace vecfuse::jit

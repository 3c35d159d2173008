#pragma once

#include "jit/codegen/tile_op_writer.hpp"

namespace vecfuse::jit {

/// The lanes of a loop's last, partial iterations, and of what `emit_phase` gives.
int tail_lanes(const Host& host);

/// Writes the phase's loops over the rows from `begin`, which starts a panel and the slots, to `end`.
/// Gives its reductions over them.
Values emit_phase(const LoopScope& loop, const Phase& phase, llvm::Value* begin, llvm::Value* end);

}  // namespace vecfuse::jit

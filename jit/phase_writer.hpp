#pragma once

#include <unordered_map>

#include "jit/emit.hpp"
#include "jit/mapping.hpp"
#include "jit/phases.hpp"

namespace vecfuse::jit {

/// What the phases of one loop stage share while they are written.
struct LoopScope {
  PlanScope& plan;
  const ir::Stage& stage;
  const LoopShape& shape;
  std::unordered_map<ir::NodeId, Mapping> mappings{};
  /// The rows of the block being written.
  llvm::Value* begin = nullptr;
  llvm::Value* end = nullptr;
};

/// How the partial results of a reduction to a scalar are joined, and what they start from.
ir::Op join_op(const ir::Node& reduction);
double identity(const ir::Node& reduction);

/// The reductions to a scalar that a phase has, in order.
std::vector<ir::NodeId> reductions_of(const ir::Plan& plan, const Phase& phase);

/// The lanes of a loop's last, partial iterations, and of what `emit_phase` gives.
int tail_lanes(const Host& host);

/// Writes the phase's loops over the rows from `begin`, which starts a panel and the slots, to `end`.
/// Gives its reductions over them.
Values emit_phase(const LoopScope& loop, const Phase& phase, llvm::Value* begin, llvm::Value* end);

}  // namespace vecfuse::jit

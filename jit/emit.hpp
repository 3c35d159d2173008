#pragma once

#include <cstdint>
#include <vector>

#include "ir/plan.hpp"
#include "jit/host.hpp"
#include "jit/writer.hpp"

namespace vecfuse::jit {

/// A whole plan: its buffers by BufferId, its sizes by SizeId, and memory of `partial_sums_length` doubles.
using PlanFunction = void (*)(void* const* buffers, const std::int64_t* sizes, double* partial_sums);

/// Adds the plan's function to the module.
void emit_plan(llvm::Module& module, const ir::Plan& plan, const Host& host);

/// `v @ X` keeps a vector of partial sums for each column.
std::size_t partial_sums_length(const ir::Plan& plan, const Host& host, const std::vector<std::int64_t>& sizes);

/// What the stages of one function share while it is written.
struct PlanScope {
  const ir::Plan& plan;
  const Host& host;
  Writer& writer;
  llvm::Value* buffers;
  llvm::Value* sizes;
  llvm::Value* partial_sums;
  Values scalars;  ///< By node. They pass from stage to stage in registers.

  const ir::Node& node(ir::NodeId id) const { return plan.program[id]; }
  llvm::Value* size(ir::SizeId id) const;
  llvm::Value* buffer(ir::BufferId id) const;
  llvm::Value* address(ir::NodeId id) const;
};

void emit_loop(PlanScope& scope, const ir::Stage& stage);

}  // namespace vecfuse::jit

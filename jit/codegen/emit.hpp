#pragma once

#include <cstdint>
#include <vector>

#include "ir/plan/plan.hpp"
#include "jit/codegen/writer.hpp"
#include "jit/runtime/long_loops.hpp"
#include "jit/tiling/host.hpp"
#include "jit/tiling/strips.hpp"

namespace vecfuse::jit {

/// A whole plan: its buffers by BufferId, its sizes by SizeId, memory of `work_length` doubles, and Strips::tables.
using PlanFunction = void (*)(void* const* buffers, const std::int64_t* sizes, double* work,
                              const StripLength* const* strips, LongLoops* long_loops);

/// Adds the plan's function to the module, and after it a BlockFunction for each long loop.
void emit_plan(llvm::Module& module, const ir::Plan& plan, const Host& host);

/// For one thread. A loop keeps its slots there, unless they are on the stack, and after them its sums by lane.
std::size_t work_length(const ir::Plan& plan, const Host& host, const std::vector<std::int64_t>& sizes);

/// What the stages of one function share while it is written.
struct PlanScope {
  const ir::Plan& plan;
  const Host& host;
  Writer& writer;
  llvm::Value* buffers;
  llvm::Value* sizes;
  llvm::Value* work;
  llvm::Value* strips;
  Values scalars;  ///< By node. They pass from stage to stage in registers.
  llvm::Value* stack_slots = nullptr;

  const ir::Node& node(ir::NodeId id) const { return plan.program[id]; }
  llvm::Value* size(ir::SizeId id) const;
  llvm::Value* buffer(ir::BufferId id) const;
  llvm::Value* address(ir::NodeId id) const;
  llvm::Value* strip_lengths(ir::SizeId id) const;
};

/// A loop's rows from `begin`, which starts a panel, to `end`. Its reductions over them become the scope's scalars, or
/// are added to the memory that `vector_of` gives.
void emit_rows(PlanScope& scope, const ir::Stage& stage, llvm::Value* begin, llvm::Value* end,
               llvm::function_ref<llvm::Value*(ir::NodeId)> vector_of);

}  // namespace vecfuse::jit

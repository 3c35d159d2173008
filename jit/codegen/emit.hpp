#pragma once

#include <llvm/ADT/DenseMap.h>

#include <cstdint>
#include <vector>

#include "ir/plan/plan.hpp"
#include "ir/runtime/externals.hpp"
#include "jit/codegen/writer.hpp"
#include "jit/runtime/long_loops.hpp"
#include "jit/tiling/host.hpp"
#include "jit/tiling/strips.hpp"
#include "jit/tiling/subloops.hpp"

namespace vecfuse::jit {

/// By stage; empty for one that is no loop.
using LoopShapes = std::vector<LoopShape>;
LoopShapes shape_loops(const ir::Plan& plan, const Host& host);

/// Whether LongLoops runs the stage.
inline bool runs_in_blocks(const ir::Plan& plan, const ir::Stage& stage, const LoopShape& shape) {
  return is_long(plan, stage) || shape.is_outlined;
}

/// A whole plan: its buffers by BufferId, its sizes by SizeId, memory of `work_length` doubles, and Strips::tables.
using PlanFunction = void (*)(void* const* buffers, const std::int64_t* sizes, double* work,
                              const StripLength* const* strips, LongLoops* long_loops, ir::Externals* externals);

/// Adds the plan's function to the module, and after it a BlockFunction for each long loop. For a large plan, see
/// outline.hpp.
void emit_plan(llvm::Module& module, const ir::Plan& plan, const LoopShapes& shapes, const Host& host);

/// For one thread. A loop keeps its slots there, unless they are on the stack, and after them its sums by lane.
std::size_t work_length(const ir::Plan& plan, const LoopShapes& shapes, const Host& host,
                        const std::vector<std::int64_t>& sizes);

/// What an integer means that tells one use of a shared function from another. Those of two kinds are never taken
/// for one, so that a chance equality does not make functions differ.
enum class Parameter : std::uint8_t { Buffer, Size, Count, Slot, Cell, Number, Total, Vector };
class Parameters;

/// What the stages of one function share while it is written.
struct PlanScope {
  const ir::Plan& plan;
  const Host& host;
  Writer& writer;
  llvm::Value* buffers;
  llvm::Value* sizes;
  llvm::Value* work;
  llvm::Value* strips;
  Parameters* parameters = nullptr;                    ///< If the function may be shared.
  llvm::DenseMap<ir::NodeId, llvm::Value*> scalars{};  ///< They pass from stage to stage in registers.
  llvm::Value* stack_slots = nullptr;
  // In a step of a scan: where buffers are now, and the scalars that have no memory. A result's entry is null.
  llvm::DenseMap<ir::BufferId, llvm::Value*> moved_buffers{};
  llvm::DenseMap<ir::BufferId, llvm::Value*> in_registers{};

  const ir::Node& node(ir::NodeId id) const { return plan.program[id]; }
  /// The integer: a constant, unless the function may be shared. One that is written without this keeps functions
  /// that differ in it apart.
  llvm::Value* parameter(Parameter kind, std::int64_t integer) const;
  llvm::Value* size(ir::SizeId id) const;
  llvm::Value* buffer(ir::BufferId id) const;
  llvm::Value* address(ir::NodeId id) const;
  llvm::Value* strip_lengths(ir::SizeId id) const;
};

/// A function without a result or a body yet, which takes pointers and then integers.
llvm::Function* declare_function(llvm::Module& module, int pointers, int integers);
llvm::Value* load_pointer(Writer& writer, llvm::Value* table, llvm::Value* position);

/// Adds a PlanFunction to the module, in which `body` writes the code.
void write_plan_function(llvm::Module& module, const ir::Plan& plan, const Host& host,
                         llvm::function_ref<void(PlanScope&, llvm::Function&)> body);
/// All the stages, in such a function.
void emit_stages(PlanScope& scope, const LoopShapes& shapes, llvm::Function& function);
void emit_scalar_step(PlanScope& scope, ir::Step step);
void emit_prefix_sum(const PlanScope& scope, const ir::Stage& stage);
/// All the rows of a loop.
void emit_short_loop(PlanScope& scope, const ir::Stage& stage, const LoopShape& shape);

/// `begin` starts a panel.
struct RowRange {
  llvm::Value* begin;
  llvm::Value* end;
};
/// The memory that a reduction to a vector is added to.
using VectorOf = llvm::function_ref<llvm::Value*(ir::NodeId)>;

/// A block of a loop's rows. Its reductions to scalars over them become the scope's scalars.
void emit_rows(PlanScope& scope, const ir::Stage& stage, const LoopShape& shape, RowRange block, VectorOf vector_of);
/// The same for one subloop, on one tile of the block.
void emit_subloop_alone(PlanScope& scope, const ir::Stage& stage, const LoopShape& shape, const Subloop& subloop,
                        RowRange block, RowRange tile, VectorOf vector_of);

}  // namespace vecfuse::jit

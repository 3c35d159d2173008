#pragma once

#include "jit/codegen/emit.hpp"
#include "jit/runtime/call_list.hpp"

// LLVM's time, and the size of a frame, grow faster than a function does. So a large plan is *outlined*: each loop,
// each subloop of a long body and each run of scalar steps becomes a function of bounded size, and equal functions are
// compiled once.
namespace vecfuse::jit {

/// Whether the plan is too large for `emit_plan`.
bool needs_outlining(const ir::Plan& plan, const LoopShapes& shapes);

/// Adds the functions to the module. The caller compiles them, and puts their addresses in the list, in order.
CallList emit_outlined(llvm::Module& module, const ir::Plan& plan, const LoopShapes& shapes, const Host& host);

}  // namespace vecfuse::jit

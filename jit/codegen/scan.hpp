#pragma once

#include "ir/vector/routine.hpp"
#include "jit/codegen/emit.hpp"

namespace vecfuse::jit {

/// Adds a PlanFunction that runs all the steps of a scan, of which the plan is the body. See Backend::compile_scan.
void emit_scan(llvm::Module& module, const ir::Plan& plan, const ir::Scan& scan, const LoopShapes& shapes,
               const Host& host);

}  // namespace vecfuse::jit

#pragma once

#include "jit/codegen/writer.hpp"

namespace vecfuse::jit {

/// An elementary function of several vectors side by side, in a form that suits few registers. Null if it has none.
/// Its last bit may differ from that of `Writer::evaluate`, and it is as accurate only with fused multiply-adds.
llvm::Value* evaluate_interleaved(Writer& writer, ir::Op op, llvm::Value* x);

}  // namespace vecfuse::jit

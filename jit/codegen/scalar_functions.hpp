#pragma once

#include "jit/codegen/writer.hpp"

namespace vecfuse::jit {

/// An Elementary op of one scalar. A call is less to compile, but its caller must keep every number in memory
/// meanwhile, which a small model feels. So with `inlines`, exp, log and log1p are written out.
llvm::Value* scalar_elementary(Writer& writer, const Host& host, ir::Op op, llvm::Value* x, bool inlines);

}  // namespace vecfuse::jit

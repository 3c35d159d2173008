#pragma once

#include <string>

#include "jit/runtime/link.hpp"

namespace llvm {
class Module;
}

// From LLVM IR to machine code.
namespace vecfuse::jit {

/// Compiles a module, and gives its external functions in order. No IR passes run: the plan is already optimised and
/// vectorised.
NativeFunctions compile_module(llvm::Module& module);

std::string to_assembly(llvm::Module& module);

}  // namespace vecfuse::jit

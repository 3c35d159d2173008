#pragma once

#include <memory>
#include <string>

namespace llvm {
class Module;
}

// The only part that includes ORC, whose headers are slow to compile.
namespace vecfuse::jit {

/// The address of a function in executable memory, which is released with the last copy.
using NativeFunction = std::shared_ptr<void>;

/// Compiles a module, and gives its first function. No IR passes run: the plan is already optimised and vectorised.
NativeFunction compile_function(llvm::Module& module);

/// Has the module compiled in linear time, to slower code.
void ask_for_quick_allocation(llvm::Module& module);

std::string to_assembly(llvm::Module& module);

}  // namespace vecfuse::jit

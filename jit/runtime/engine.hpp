#pragma once

#include <cstddef>
#include <memory>
#include <string>

namespace llvm {
class Module;
}

// From LLVM IR to machine code.
namespace vecfuse::jit {

struct NativeFunction {
  std::shared_ptr<void> address;  ///< In executable memory, which the last copy releases without waiting for a lock.
  std::size_t frame_bytes = 0;    ///< Its own frame, and the largest of the other functions of its module.
};

/// Compiles a module, and gives its first function. No IR passes run: the plan is already optimised and vectorised.
NativeFunction compile_function(llvm::Module& module);

/// Has the module compiled in linear time, to slower code.
void ask_for_quick_allocation(llvm::Module& module);

std::string to_assembly(llvm::Module& module);

}  // namespace vecfuse::jit

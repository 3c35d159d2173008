#pragma once

#include <cstdint>
#include <string>

#include "jit/runtime/link.hpp"

namespace llvm {
class Module;
}

// From LLVM IR to machine code.
namespace vecfuse::jit {

/// Whether LLVM moves constants and other invariants out of loops, and shares them.
enum class Hoisting : std::uint8_t { Off, On };

/// Compiles a module, and gives its external functions in order. No IR passes run: the plan is already optimised and
/// vectorised.
NativeFunctions compile_module(llvm::Module& module, Hoisting hoisting);

std::string to_assembly(llvm::Module& module, Hoisting hoisting);

}  // namespace vecfuse::jit

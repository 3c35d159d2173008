#pragma once

#include <memory>
#include <string>

#include "ir/plan/backend.hpp"

namespace vecfuse::jit {

/// Each plan as native code, in the widest vectors that the CPU has (0) or the limit allows.
std::unique_ptr<ir::Backend> backend(int max_vector_bits = 0, int threads = 1);

/// The code that the back end makes for a plan, for reading.
std::string assembly(const ir::Plan& plan, int max_vector_bits = 0);
std::string llvm_text(const ir::Plan& plan, int max_vector_bits = 0);

}  // namespace vecfuse::jit

#pragma once

#include <memory>

#include "ir/plan/backend.hpp"

namespace vecfuse::interp {

/// One pass over the vectors for each op, which is called through a function pointer for each element.
std::unique_ptr<ir::Backend> arena_backend();

/// The same passes, each a loop made for its op, in the widest SIMD that the CPU has (0) or the limit allows.
std::unique_ptr<ir::Backend> loops_backend(int max_vector_bits = 0);

/// The fused plan, interpreted one row at a time.
std::unique_ptr<ir::Backend> fused_backend();

}  // namespace vecfuse::interp

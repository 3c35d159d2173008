#pragma once

#include <string>
#include <string_view>

#include "vecfuse/device.hpp"

namespace vecfuse::opencl {

/// The OpenCL C functions for the ops of ir/math/incomplete.hpp that `kernels` calls. Each has its op's name, followed
/// by `_real` or `_reals`.
std::string incomplete_functions(std::string_view kernels, Precision precision);

}  // namespace vecfuse::opencl

#pragma once

#include "ir/vector/program.hpp"
#include "vecfuse/device.hpp"

namespace vecfuse::opencl {

/// Replaces polygamma and lbeta, which OpenCL lacks, by ops that it has, and guards the built-in functions where
/// drivers are known to be wrong. Work on data alone stays as it is, for the CPU.
ir::Program expand_special_functions(const ir::Program& program, Precision precision);

}  // namespace vecfuse::opencl

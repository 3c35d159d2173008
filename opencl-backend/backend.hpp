#pragma once

#include <functional>
#include <memory>
#include <string>

#include "ir/plan/backend.hpp"
#include "vecfuse/model.hpp"

namespace vecfuse::opencl {

/// Each stage of the plan as one kernel. Throws Error if no device can run with these options.
std::unique_ptr<ir::Backend> backend(const Options& options);

/// The kernels of the plan that `lower` makes for the device, for reading. With no device at all, they are a GPU's.
std::string kernel_text(const Options& options, const std::function<ir::Plan(const ir::Target&)>& lower);

}  // namespace vecfuse::opencl

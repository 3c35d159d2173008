#pragma once

#include <memory>

#include "vecfuse.h"
#include "vecfuse/model.hpp"

namespace vecfuse {

using CModel = std::unique_ptr<vecfuse_model, decltype(&vecfuse_model_free)>;

/// A handle of the C interface that shares `model`. It is the context that a sampler passes to vecfuse_log_density.
CModel to_c(const Model& model);

}  // namespace vecfuse

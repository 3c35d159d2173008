#pragma once

#include <memory>

#include "ir/plan/backend.hpp"
#include "vecfuse/model.hpp"

namespace vecfuse::api {

Strategy default_strategy();

/// Throws Error if the strategy cannot run here.
std::unique_ptr<ir::Backend> make_backend(Strategy strategy, const Options& options);

}  // namespace vecfuse::api

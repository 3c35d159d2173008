#pragma once

#include <memory>

#include "ir/plan/backend.hpp"

namespace vecfuse::api {

/// `backend.compile(plan)`, for a plan that may have rounds. Its runners then join their results through the binding's
/// ranks, so no back end knows of ranks.
std::unique_ptr<ir::Code> compile_with_rounds(const ir::Backend& backend, const ir::Plan& plan);

}  // namespace vecfuse::api

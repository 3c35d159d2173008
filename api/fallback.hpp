#pragma once

#include <memory>

#include "ir/backend.hpp"

namespace vecfuse::api {

/// `backend.compile(plan)`, for a plan that may have rounds and a fallback. Its runners do a call again by the fallback
/// where the plan's assumptions have failed, so no back end knows of those.
std::unique_ptr<ir::Code> compile_with_fallback(const ir::Backend& backend, const ir::Plan& plan);

}  // namespace vecfuse::api

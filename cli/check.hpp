#pragma once

#include "cli/request.hpp"

namespace vecfuse::cli {

/// `vecfuse check`
Outcome run_check(const RequestArguments& arguments);

}  // namespace vecfuse::cli

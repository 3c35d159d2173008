#pragma once

#include <string>
#include <vector>

#include "vecfuse/model.hpp"

namespace vecfuse::cli {

/// Runs every op with these options and with `arena`. Gives a line for each that differs by more than rounding.
std::vector<std::string> find_wrong_ops(const Options& options);

}  // namespace vecfuse::cli

#pragma once

#include <string>
#include <string_view>

#include "vecfuse/data.hpp"

namespace vecfuse::io {

/// CmdStan's JSON, or R's.
Data parse_json(std::string_view text, const std::string& origin = "<text>");

}  // namespace vecfuse::io

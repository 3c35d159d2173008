#pragma once

#include <string>
#include <string_view>

#include "vecfuse/data.hpp"

namespace vecfuse::io {

/// CSV or TSV: a vector for each column.
Data parse_csv(std::string_view text, const std::string& origin, DecimalMark mark);

}  // namespace vecfuse::io

#pragma once

#include <string>
#include <string_view>

#include "vecfuse/program.hpp"

namespace vecfuse {

/// Reads a program's text (docs/language.md). `source` is what messages call it, such as its file name.
/// A fault throws Error, with the place and the cause.
Program parse(std::string_view text, const std::string& source = "<text>");

}  // namespace vecfuse

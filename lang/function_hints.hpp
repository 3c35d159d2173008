#pragma once

#include <span>
#include <string>
#include <string_view>

namespace vecfuse::lang {

/// The end of the message about an unknown function, or nothing. People take a hint on trust, so it names one of
/// `functions` only if `name` is another tool's name for it, or a slip of the fingers.
std::string function_hint(std::string_view name, std::span<const std::string_view> functions);

}  // namespace vecfuse::lang

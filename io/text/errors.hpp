#pragma once

#include <fmt/format.h>

#include "vecfuse/error.hpp"

// The two commonest kinds of Error, with the arguments of fmt::format.
namespace vecfuse {

template <class... Args>
Error data_error(fmt::format_string<Args...> message, Args&&... args) {
  return {Error::Kind::Data, fmt::format(message, std::forward<Args>(args)...)};
}

template <class... Args>
Error usage_error(fmt::format_string<Args...> message, Args&&... args) {
  return {Error::Kind::Usage, fmt::format(message, std::forward<Args>(args)...)};
}

}  // namespace vecfuse

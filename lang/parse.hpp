#pragma once

#include <cstddef>

namespace vecfuse::lang {

inline constexpr std::size_t kMostTextBytes = std::size_t{32} << 20;

}  // namespace vecfuse::lang

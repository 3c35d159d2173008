#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "vecfuse/program.hpp"

namespace vecfuse::lang {

inline constexpr std::size_t kMostTextBytes = std::size_t{32} << 20;

/// Sees each value as it gets its name, and gives the value that the name then stands for.
using Tap = std::function<Value(Builder& builder, std::string_view name, Value value)>;

/// vecfuse::parse, with a tap if that is not null.
Program parse(std::string_view text, const std::string& source, const Tap& tap);

}  // namespace vecfuse::lang

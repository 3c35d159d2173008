#pragma once

#include <limits>
#include <span>

#include "ir/array/graph.hpp"
#include "ir/vector/value.hpp"

namespace vecfuse::stats {

using ir::Value;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// The expansions, which may call each other.
#define VECFUSE_LIBRARY(name, parameters, ...) Value name VECFUSE_TYPED parameters;
#define VECFUSE_DENSITY VECFUSE_LIBRARY
#include "vecfuse/functions.def"

/// The rows of that table. array_functions.hpp has all the functions of the language.
std::span<const array::Function> functions();

}  // namespace vecfuse::stats

#pragma once

#include "vecfuse/value.hpp"

// Elementwise log densities with every constant, their arguments in Stan's order and meaning. The result is -inf for
// an outcome outside the support and NaN for an invalid parameter.
namespace vecfuse {

#define VECFUSE_DENSITY(name, parameters) Value name VECFUSE_TYPED parameters;
#include "vecfuse/functions.def"

}  // namespace vecfuse

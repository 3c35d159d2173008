#pragma once

#include <span>

#include "stats/functions.hpp"

// The gamma, inverse gamma and beta densities take the quickest formula for the arguments that vary by row. These take
// one formula whatever the arguments are, for array::Function::expand_uniformly.
namespace vecfuse::stats {

Value uniform_gamma(std::span<const Value> x);
Value uniform_inv_gamma(std::span<const Value> x);
Value uniform_chi_square(std::span<const Value> x);
Value uniform_beta(std::span<const Value> x);

}  // namespace vecfuse::stats

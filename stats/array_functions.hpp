#pragma once

#include <span>
#include <string_view>

#include "ir/array/graph.hpp"

namespace vecfuse::stats {

/// Every function and operator of the language: those of vecfuse/functions.def, and then those of whole arrays.
std::span<const array::Function* const> all_functions();

/// The one of this name that takes so many arguments. Throws Error if there is none.
const array::Function& find_function(std::string_view name, std::size_t arguments);

/// The multivariate densities.
std::span<const array::Function> multivariate_densities();
/// Factorisations, solves and their kin.
std::span<const array::Function> algebra_functions();
/// The densities that take a covariance matrix.
std::span<const array::Function> covariance_densities();

}  // namespace vecfuse::stats

#pragma once

#include <functional>
#include <span>
#include <vector>

#include "api/state.hpp"

// Between the flat vector and the values of Model::constrained_parameters.
namespace vecfuse::api {

/// All that there is to constraining if no parameter has a constraint.
void copy_by_rows(const ModelState& model, std::span<const double> x, std::span<double> values);

/// Writes one parameter after another. `find_bounds` gives the bounds of all for `x` as it is so far, as lowering lays
/// them out. Throws Error for a value that breaks its constraint.
void unconstrain(const ModelState& model, std::span<const double> values, std::span<double> x,
                 const std::function<std::vector<double>()>& find_bounds);

}  // namespace vecfuse::api

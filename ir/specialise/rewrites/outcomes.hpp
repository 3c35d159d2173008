#pragma once

#include "ir/specialise/rewrites/equal_rows.hpp"

namespace vecfuse::ir {

/// Merges the rows of a Bernoulli or Poisson term that differ in nothing but the outcome, and a Poisson's offset.
/// The outcome enters linearly, so its total over a class says enough.
std::optional<Value> merge_outcomes(const Summand& summand, BoundData& data, RowWork& rows);

}  // namespace vecfuse::ir

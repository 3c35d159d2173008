#pragma once

#include <span>

#include "stats/functions.hpp"

// The sum of a density over a sample: a vector of data, with parameters that are all scalars. The written formula
// leaves a loop one product for each row there, and the forms that are accurate for large shapes cannot match that.
// These leave it nothing. They take the density once, at the sample's mean, and add what each row differs from that,
// which is linear in two sums of the data. Nothing cancels that does not cancel in a row.
//
// Each takes the density's arguments and its sum row by row, which it gives back for other arguments, and which stays
// for data that is near the end of the support or of the range.
namespace vecfuse::stats {

Value gamma_sum(std::span<const Value> arguments, Value by_rows);
Value inv_gamma_sum(std::span<const Value> arguments, Value by_rows);
Value chi_square_sum(std::span<const Value> arguments, Value by_rows);
Value beta_sum(std::span<const Value> arguments, Value by_rows);
/// This one takes the density at the least outcome, which alone decides whether all are in the support.
Value pareto_sum(std::span<const Value> arguments, Value by_rows);

}  // namespace vecfuse::stats

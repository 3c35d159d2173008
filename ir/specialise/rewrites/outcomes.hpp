#pragma once

#include "ir/specialise/rewrites/equal_rows.hpp"
#include "ir/specialise/rewrites/linear_form.hpp"

namespace vecfuse::ir {

/// Merges rows that differ only in data that enters linearly, since its total over a class says enough: a column of a
/// linear form, the outcome of a Bernoulli or a Poisson term, and a Poisson's offset.
std::optional<Value> merge_outcomes(const Summand& summand, BoundData& data, RowWork& rows, LinearForms& forms);

}  // namespace vecfuse::ir

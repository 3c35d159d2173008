#pragma once

#include "ir/specialise/rewrites/linear_form.hpp"
#include "ir/specialise/rewrites/summand.hpp"

namespace vecfuse::ir {

/// The sum from a QR factor of the data, if the summand is the square of a linear form and that pays. Its other factors
/// may be scalars, data, or the same within classes of rows. With `sign_decides`, it must be far from 0.
std::optional<Value> factorise_squares(Summand summand, bool sign_decides, BoundData& data, RowWork& rows,
                                       LinearForms& forms);

}  // namespace vecfuse::ir

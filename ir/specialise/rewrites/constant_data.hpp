#pragma once

#include "ir/specialise/rewrites/rewrites.hpp"

namespace vecfuse::ir {

/// Makes a scalar of each data vector that is the same in all rows, resolves the selects whose conditions are, and
/// drops the work that a factor of zeros cancels. It also takes the form that a density has for its sum, if the data
/// allows that. The program has one scalar output.
void fold_constant_data(BoundProgram& bound, const Backend& interpreter);

}  // namespace vecfuse::ir

#pragma once

#include "stats/functions.hpp"

// The logarithms of the regularised incomplete gamma and beta functions, with first and second derivatives in every
// argument. They are NaN unless the shapes are positive and finite and x and y are at least 0.
//
// The derivatives in x and y pass through their logarithms alone. A caller that has those more directly, as from a
// link, should give them: then the result holds where x or y has underflowed.
namespace vecfuse::stats {

Value log_gamma_p(Value a, Value x);
Value log_gamma_q(Value a, Value x);
Value log_gamma_p(Value a, Value x, Value log_x);
Value log_gamma_q(Value a, Value x, Value log_x);

/// log I_x(a, b), where y is 1 - x. Only their ratio counts. The upper tail is log_beta_i(b, a, y, x).
Value log_beta_i(Value a, Value b, Value x, Value y);
Value log_beta_i(Value a, Value b, Value x, Value y, Value log_x, Value log_y);

}  // namespace vecfuse::stats

#pragma once

#include "vecfuse/value.hpp"

// Elementwise log densities with every constant, their arguments in Stan's order and meaning. The result is -inf for
// an outcome outside the support and NaN for an invalid parameter.
namespace vecfuse {

#define VECFUSE_DENSITY(name, parameters) Value name VECFUSE_TYPED parameters;
#include "vecfuse/functions.def"

// These take a vector along the last axis of an array, or a matrix along the last two, and broadcast over the other
// axes. A category is an Index, or else a number from 1 as in Stan.
Value categorical_lpmf(Value y, Value theta);
Value categorical_logit_lpmf(Value y, Value beta);
Value ordered_logistic_lpmf(Value y, Value eta, Value cutpoints);
Value ordered_probit_lpmf(Value y, Value eta, Value cutpoints);
Value multinomial_lpmf(Value y, Value theta);
Value multinomial_logit_lpmf(Value y, Value beta);
Value dirichlet_lpdf(Value theta, Value alpha);
Value lkj_corr_cholesky_lpdf(Value factor, Value eta);

}  // namespace vecfuse

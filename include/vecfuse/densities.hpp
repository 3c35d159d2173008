#pragma once

#include "vecfuse/value.hpp"

// Elementwise log densities with every constant, their arguments in Stan's order and meaning. The result is -inf for
// an outcome outside the support and NaN for an invalid parameter.
namespace vecfuse {

Value normal_lpdf(Value y, Value mu, Value sigma);
Value lognormal_lpdf(Value y, Value mu, Value sigma);
Value student_t_lpdf(Value y, Value nu, Value mu, Value sigma);
Value cauchy_lpdf(Value y, Value mu, Value sigma);
Value logistic_lpdf(Value y, Value mu, Value sigma);
Value double_exponential_lpdf(Value y, Value mu, Value sigma);
Value exponential_lpdf(Value y, Value rate);
Value gamma_lpdf(Value y, Value shape, Value rate);
Value inv_gamma_lpdf(Value y, Value shape, Value scale);
Value beta_lpdf(Value y, Value a, Value b);
Value weibull_lpdf(Value y, Value shape, Value scale);
Value uniform_lpdf(Value y, Value lower, Value upper);
Value normal_lcdf(Value y, Value mu, Value sigma);

Value bernoulli_lpmf(Value y, Value p);
Value bernoulli_logit_lpmf(Value y, Value logit_p);
Value binomial_lpmf(Value y, Value trials, Value p);
Value binomial_logit_lpmf(Value y, Value trials, Value logit_p);
Value poisson_lpmf(Value y, Value rate);
Value poisson_log_lpmf(Value y, Value log_rate);
Value neg_binomial_2_lpmf(Value y, Value mu, Value phi);
Value neg_binomial_2_log_lpmf(Value y, Value log_mu, Value phi);

}  // namespace vecfuse

#pragma once

#include <initializer_list>
#include <limits>

#include "vecfuse/value.hpp"

// The pieces that log densities are made of.
//
// A density is `core + of_outcome + of_parameters`, so that a sum keeps only the core in its loop. Checks are terms
// too: 0 where they pass. Where the accurate formula for a value has branches, or would cancel when differentiated,
// the slopes are stated beside it with `with_slopes`.
namespace vecfuse::lang {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

Value density(Value core, Value of_outcome, Value of_parameters);

/// 0 for valid parameters, else NaN.
Value validity_term(Value valid);
/// 0 for an outcome in the support, else -inf, or NaN if it is NaN.
Value support_term(Value in_support, Value outcome);
/// The outcome, or outside the support a harmless stand-in, which keeps the core from undoing the -inf.
Value usable(Value in_support, Value outcome, double stand_in);

/// log(x), without the logarithm if x is an exponential, as a scale usually is.
Value log_of_scale(Value x);

Value is_positive_finite(Value x);
Value is_non_negative_finite(Value x);

struct Partial {
  Value argument;
  Value slope;
};

/// `value`, whose derivatives of every order come from the stated slopes and not from how it was computed.
Value with_slopes(Value value, std::initializer_list<Partial> partials);

// Densities with large counts or shapes are differences of huge terms. Loader's saddle-point form ("Fast and accurate
// computation of binomial probabilities", 2000) has none: a Poisson term is log_peak(count) - deviance(count, ...).

/// `count log(count) - count - lgamma(count + 1)`, and 0 at 0.
Value log_peak(Value count);
/// The same without a call to lgamma, for count >= 1.
Value log_peak_from_one(Value count);
/// `excess - count * log_ratio`, for excess = mean - count and log_ratio = log(mean / count). It keeps the relative
/// accuracy of `excess` where the two cancel. At a count of 0, `log_ratio` is ignored.
Value deviance(Value count, Value excess, Value log_ratio);
/// For `ir::shortcut`. Up to such counts, the terms that cancel in a deviance lose at most 1e-13 of a density.
Value are_small(Value counts);
/// The deviance of a count in a density, where only the accuracy of the whole matters.
Value count_deviance(Value count, Value excess, Value log_ratio);
/// The deviances of hits and of misses together, at the probability p = 1 - q; `excess` is `misses p - hits q`.
Value binomial_deviance(Value hits, Value misses, Value excess, Value log_p, Value log_q);
/// The same for counts, as in `count_deviance`.
Value binomial_count_deviance(Value hits, Value misses, Value excess, Value log_p, Value log_q);

}  // namespace vecfuse::lang

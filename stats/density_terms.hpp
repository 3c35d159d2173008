#pragma once

#include <initializer_list>

#include "stats/functions.hpp"

// The pieces that log densities are made of.
//
// A density is `core + of_outcome + of_parameters`, so that a sum keeps only the core in its loop. Checks are terms
// too: 0 where they pass. Where the accurate formula for a value has branches, or would cancel when differentiated,
// the slopes are stated beside it with `with_partials`.
namespace vecfuse::stats {

/// Whether work on this value stays in a call's loop.
bool varies_by_row(Value x);

Value density(Value core, Value of_outcome, Value of_parameters);

/// Marks a check, so that what it reads is computed as written.
Value deciding(Value condition);
/// 0 for valid parameters, else NaN.
Value validity_term(Value valid);
/// 0 for an outcome in the support, else -inf, or NaN if it is NaN.
Value support_term(Value in_support, Value outcome);
/// The outcome, or outside the support a harmless stand-in, which keeps the core from undoing the -inf.
Value clamp_to_support(Value in_support, Value outcome, double stand_in);

/// At the end of the support, a shape of 1 parts a density of 0 from an infinite one.
Value less_one(Value shape);

Value is_positive_finite(Value x);
Value is_non_negative_finite(Value x);
Value is_count(Value x);

/// An outcome that counts something, and so has no slope.
struct Count {
  Count(Value y, Value in_support);
  explicit Count(Value y) : Count(y, is_count(y)) {}

  Value value;  ///< 0 outside the support.
  Value support;
};

struct Trials {
  Trials(Value y, Value trials);

  Value hits;
  Value misses;
  Value term;  ///< All of a binomial density that does not depend on the probability.
};

struct StatedPartial {
  Value argument;
  Value slope;
};

/// `value`, whose derivatives of every order come from the stated slopes and not from how it was computed.
Value with_partials(Value value, std::initializer_list<StatedPartial> partials);

/// A rate, a scale or an outcome whose logarithm a density takes. If it is a link, such as `exp(t)`, the logarithm
/// comes from `t` and holds where the value has overflowed or underflowed.
struct Positive {
  explicit Positive(Value x);

  Value is_valid() const { return is_link ? abs(log) < kInfinity : is_positive_finite(value); }
  Value is_valid_or_zero() const { return is_link ? log < kInfinity : is_non_negative_finite(value); }
  /// The `validity_term` of `is_valid`.
  Value validity() const;
  /// With the stand-in 1 outside the support.
  Positive clamp_to_support(Value in_support) const;
  /// `core`, with the further slope `of_log / value + of_value` in this.
  Value with_partial(Value core, Value of_log, Value of_value = 0) const;

  Value value;
  Value log;
  bool is_link = false;
  bool can_vanish = false;  ///< As for LogOfLink.
};

/// log(a * b / c), as exact as if the product had been formed. A sum of three logarithms would lose their size.
Value log_quotient(const Positive& a, const Positive& b, const Positive& c);

/// log(x / bound), to 2e-18 near 0. Below the bound it is only some finite number.
Value log_over_bound(const Positive& x, const Positive& bound);
/// a < b, also where both are links that have left the range.
Value is_below(const Positive& a, const Positive& b);

/// log(x), given x - 1 too. Each is read only where it is the more accurate.
Value log_with_excess(Value x, Value excess);
/// expm1(x) to 1e-14, from exp(x) and with far less work.
Value growth_of(Value x, Value exp_x);

/// log(1 + x^2) and x / (1 + x^2), also where x^2 overflows.
struct HeavyTail {
  Value log_spread;
  Value d_log_spread;
};

HeavyTail heavy_tail(Value x);

/// lgamma(h + 1/2) - lgamma(h) - log(h) / 2, which tends to 0 as h grows.
Value half_step_remainder(Value h);
/// log(x) - digamma(x), without their cancellation.
Value digamma_gap(Value x);

/// A probability's logarithm and that of its complement, from its link if it has one.
struct Chance {
  explicit Chance(Value p);

  Value is_valid() const { return is_link ? log_p + log_q < kInfinity : p >= 0 && p <= 1; }
  /// With the stand-in 1/2 outside the support.
  Chance clamp_to_support(Value in_support) const;
  /// For `with_partials`: the slope of `hits * log_p + misses * log_q` in the probability.
  StatedPartial partial(Value hits, Value misses) const;

  Value p;
  Value log_p;
  Value log_q;
  bool is_link = false;
};

// Densities with large counts or shapes are differences of huge terms. Loader's saddle-point form ("Fast and accurate
// computation of binomial probabilities", 2000) has none: a Poisson term is log_peak(count) - deviance(count, ...).

/// `count log(count) - count - lgamma(count + 1)`, and 0 at 0.
Value log_peak(Value count);
/// The same with less work, for count >= 1.
Value log_peak_from_one(Value count);
/// `excess - count * log_ratio`, for excess = mean - count and log_ratio = log(mean / count). It keeps the relative
/// accuracy of `excess` where the two cancel. At a count of 0, `log_ratio` is ignored.
Value deviance(Value count, Value excess, Value log_ratio);
/// exp(d) - 1 - d by its series, where `has_exp_tail`. Times the count, it is the deviance for the log ratio d. That
/// needs no division, but d must be as accurate as the arguments allow.
Value exp_tail(Value d);
Value has_exp_tail(Value d);
/// For `ir::assume_at_bind`. Up to such counts, the terms that cancel in a deviance lose at most 1e-13 of a density.
Value are_small(Value counts);
/// The deviance of a count in a density, where only the accuracy of the whole matters.
Value count_deviance(Value count, Value excess, Value log_ratio);
/// The deviances of hits and of misses together, at the probability p = 1 - q; `excess` is `misses p - hits q`.
Value binomial_deviance(Value hits, Value misses, Value excess, Value log_p, Value log_q);
/// log(part / (part + rest)), with a small relative error.
Value log_share(Value part, Value rest);
/// `binomial_deviance` by `exp_tail`, from each chance's logarithm less its `log_share`. Away from the peak it is
/// `direct`.
Value binomial_deviance_of_logs(Value hits, Value misses, Value hit_ratio, Value miss_ratio, Value direct);
/// `binomial_deviance` for counts, as in `count_deviance`.
Value binomial_count_deviance(Value hits, Value misses, Value excess, Value log_p, Value log_q);

}  // namespace vecfuse::stats

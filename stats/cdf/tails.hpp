#pragma once

#include "stats/density_terms.hpp"

// The pieces that the logarithms of distribution functions are made of.
namespace vecfuse::stats {

/// The probability of at most the outcome, or of more than it.
enum class Tail : bool { Lower, Upper };

constexpr Tail opposite(Tail tail) { return tail == Tail::Lower ? Tail::Upper : Tail::Lower; }

/// `core` for an outcome `y` that has probability on both sides. Any other gets 0, -inf or NaN, without slopes.
Value with_limits(Tail tail, Value core, Value y, Value is_inside, Value is_above);

/// `z`, without slopes where it is infinite. It serves in place of `with_limits`, at no cost to the value, for a
/// formula in `z` alone that comes to its limits by itself.
Value constant_at_infinity(Value z);

/// log(1 - exp(-hazard)), also where the hazard has underflowed. Its slopes are those in `log_hazard`.
Value log_event(Value hazard, Value log_hazard);

/// A tail of the gamma distribution with the rate 1, at `x`.
Value log_gamma_tail(Tail tail, Value shape, Value x, Value log_x);

/// A tail of the beta distribution at `x`, whose complement is `rest`.
Value log_beta_tail(Tail tail, Value a, Value b, const Chance& x, Value rest);

/// A tail of the beta distribution with the shapes `b` and `phi`, at x / (x + phi). As phi grows it tends to the gamma
/// distribution's at `x`, and its slope in phi stays accurate. `b` must have no slope.
Value log_beta_prime_tail(Tail tail, Value b, Value phi, Value x, Value log_x);

}  // namespace vecfuse::stats

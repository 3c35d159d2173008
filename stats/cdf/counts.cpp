// The distribution functions of counts. That the count is at most k means that the event numbered k + 1 comes late, so
// each is the opposite tail of a waiting time. A tail of one count is that count's density, which has its slopes at
// a rate of 0 too.

#include "stats/cdf/tails.hpp"
#include "stats/links.hpp"

namespace vecfuse::stats {
namespace {

struct Threshold {
  Threshold(Value y, Value most)
      : y(y), is_inside(y >= 0 && y < most), next(stop_gradient(floor(select(is_inside, y, 0)) + 1)) {}

  Value finish(Tail tail, Value core, Value validity) const {
    return add_term(with_limits(tail, core, y, is_inside, y >= 0), validity);
  }

  Value y;
  Value is_inside;
  Value next;  ///< The least count above y.
};

Value binomial_tail(Tail tail, Value y, Value trials, Value p) {
  const Threshold k(y, trials);
  const Chance chance(p);
  const Value total = stop_gradient(trials);
  const Value left = select(k.is_inside, (total - k.next) + 1, 1);
  const Value general = log_beta_tail(opposite(tail), k.next, left, chance, with_exact_complement(1 - p));
  const Value core = tail == Tail::Lower ? select(k.next == 1, total * chance.log_q, general)
                                         : select(left == 1, total * chance.log_p, general);
  return add_term(k.finish(tail, core, validity_term(chance.is_valid())), validity_term(is_count(trials)));
}

Value poisson_tail(Tail tail, Value y, Value rate) {
  const Threshold k(y, kInfinity);
  Value core = log_gamma_tail(opposite(tail), k.next, rate, Positive(rate).log);
  if (tail == Tail::Lower) core = select(k.next == 1, -rate, core);
  return k.finish(tail, core, validity_term(rate >= 0));
}

Value neg_binomial_tail(Tail tail, Value y, Value mu, Value phi) {
  const Threshold k(y, kInfinity);
  const Positive mean(mu);
  Value core = log_beta_prime_tail(opposite(tail), k.next, phi, mu, mean.log);
  // Above 0 too, since there the general slope in phi cancels for a small mean.
  const Value log_zero = neg_binomial_2_lpmf(0, mu, phi);
  core = tail == Tail::Lower ? select(k.next == 1, log_zero, core)
                             : select(k.next == 1 && log_zero < -1e-30, log1mexp(log_zero), core);
  return add_term(k.finish(tail, core, validity_term(mean.is_valid_or_zero())), validity_term(is_positive_finite(phi)));
}

}  // namespace

Value geometric_lcdf(Value y, Value p) {
  const Threshold k(y, kInfinity);
  const Chance chance(p);
  const Value log_rest = k.next * chance.log_q;
  const Value rest = exp(log_rest);
  Value core = log_with_excess(-growth_of(log_rest, rest), -rest);
  // A link may have underflowed.
  if (chance.is_link) core = select(k.next * p < 1e-30, log(k.next) + chance.log_p, core);
  // At p = 1 the slope in log_q says nothing of p, and only the first trial leaves one.
  core = ir::with_partial(core, p, select(chance.log_q == -kInfinity && k.next == 1, 1 / p, 0));
  return k.finish(Tail::Lower, core, validity_term(chance.is_valid()));
}

Value geometric_lccdf(Value y, Value p) {
  const Threshold k(y, kInfinity);
  const Chance chance(p);
  return k.finish(Tail::Upper, k.next * chance.log_q, validity_term(chance.is_valid()));
}

Value binomial_lcdf(Value y, Value trials, Value p) { return binomial_tail(Tail::Lower, y, trials, p); }
Value binomial_lccdf(Value y, Value trials, Value p) { return binomial_tail(Tail::Upper, y, trials, p); }
Value poisson_lcdf(Value y, Value rate) { return poisson_tail(Tail::Lower, y, rate); }
Value poisson_lccdf(Value y, Value rate) { return poisson_tail(Tail::Upper, y, rate); }
Value neg_binomial_2_lcdf(Value y, Value mu, Value phi) { return neg_binomial_tail(Tail::Lower, y, mu, phi); }
Value neg_binomial_2_lccdf(Value y, Value mu, Value phi) { return neg_binomial_tail(Tail::Upper, y, mu, phi); }

}  // namespace vecfuse::stats

#include "ir/math/special_series.hpp"
#include "ir/vector/gamma.hpp"
#include "stats/density_terms.hpp"
#include "stats/links.hpp"

namespace vecfuse::stats {
namespace {

namespace special = ir::special;

// log(p) for a hit and log1p(-p) for a miss, by one logarithm and what rounding took from 1 - p.
Value log_of_either(Value hit, Value p) {
  const Value sign = select(hit, 1, -1);
  const Value offset = select(hit, 0, 1);
  const Value chance = offset + sign * p;
  const Value lost = sign * p - (chance - offset);
  return log(chance) + stop_gradient(guarded_div(lost, chance));
}

// log(rate / count), or a large finite number for inf and NaN. So an infinite rate does not give inf - inf, and a
// count of 0 makes its product with this 0.
Value log_ratio(Value log_rate, Value count) {
  constexpr double kAboveAnyFinite = 2000;
  const Value exact = log_rate - log(count);
  return select(exact < kAboveAnyFinite, exact, kAboveAnyFinite);
}

// count / mean - 1, in one form that does not cancel and with the slope of another.
Value poisson_slope(Value count, Value mean) {
  return with_partials(select(count == 0, -1, (count - mean) / mean),
                       {{mean, -guarded_div(guarded_div(count, mean), mean)}});
}

// The negative binomial is phi / (count + phi) times a binomial term for `count` hits and phi misses, with
// p = mu / (mu + phi) and q = 1 - p. `excess` is q (mu - count), and `location` is mu or its log with its slope.
Value neg_binomial(const Count& count, Value phi, Value excess, Value log_p, Value log_q,
                   const StatedPartial& location) {
  const Value y = count.value;
  const Value log_growth = log1p(y / phi);
  const Value hit_deviance = count_deviance(y, excess, log_p + log_growth + log(phi) - log(y));
  const Value miss_deviance = deviance(phi, -excess, log_q + log_growth);

  // What follows does without lgamma and digamma of y + phi, which would be scalar calls for each row.
  const Value peak_of_phi = log_peak(phi) + special::kHalfLogTwoPi + 0.5 * log(phi);
  const Value peaks = select(y == 0, 0, peak_of_phi + special::stirling_remainder(y + phi) - 0.5 * log_growth);
  const Value value = peaks - hit_deviance - miss_deviance;

  // Near the Poisson limit, this and the other part of the slope in phi are of order 1 / phi^2, as is their sum.
  const Value peaks_slope =
      select(y == 0, 0,
             select(phi < special::kAsymptoticFrom, digamma_gap(phi) - special::digamma_remainder(y + phi),
                    ir::digamma_remainder_drop(phi, y)));
  const Value core = with_partials(value, {location, {phi, peaks_slope - miss_deviance / phi}});
  return density(core, log_peak(y) + count.support, validity_term(is_positive_finite(phi)));
}

}  // namespace

Value bernoulli_lpmf(Value y, Value p) {
  if (const auto logit_p = logit_of_link(p)) return bernoulli_logit_lpmf(y, *logit_p);
  const Value hit = y == 1;
  const Chance chance(p);
  const Value core = chance.is_link ? select(hit, chance.log_p, chance.log_q) : log_of_either(hit, p);
  return density(core, support_term(hit || y == 0, y), validity_term(chance.is_valid()));
}

Value bernoulli_logit_lpmf(Value y, Value logit_p) {
  const Value hit = y == 1;
  return add_term(-softplus(select(hit, -1, 1) * logit_p), support_term(hit || y == 0, y));
}

Value binomial_lpmf(Value y, Value trials, Value p) {
  if (const auto logit_p = logit_of_link(p)) return binomial_logit_lpmf(y, trials, *logit_p);
  const auto [hits, misses, term] = Trials(y, trials);
  const Chance chance(p);
  const Value value = -binomial_count_deviance(hits, misses, misses * p - hits * (1 - p), chance.log_p, chance.log_q);
  return density(with_partials(value, {chance.partial(hits, misses)}), term, validity_term(chance.is_valid()));
}

Value binomial_logit_lpmf(Value y, Value trials, Value logit_p) {
  const auto [hits, misses, term] = Trials(y, trials);
  const Value total = hits + misses;
  const Value odds = ir::apply(ir::Op::ExpNonPositive, -abs(logit_p));  // Of the less likely outcome.
  const Value is_low = logit_p < 0;
  const Value against = select(is_low, -hits, misses);
  const Value excess = (against + select(is_low, misses, -hits) * odds) / (1 + odds);
  const Value slope = with_partials(-excess, {{logit_p, -(total * logistic(logit_p) * logistic(-logit_p))}});

  const Value spill = ir::apply(ir::Op::Log1pUnit, odds);
  const Value least = -(guarded_mul(hits, log_share(hits, misses)) + guarded_mul(misses, log_share(misses, hits)));
  const Value direct = total * spill - least + guarded_mul(against, logit_p);
  const Value careful =
      binomial_deviance_of_logs(hits, misses, select(is_low, logit_p, 0) - spill - log_share(hits, misses),
                                -select(is_low, 0, logit_p) - spill - log_share(misses, hits), direct);
  return add_term(with_partials(-assume_at_bind(are_small(total), direct, careful), {{logit_p, slope}}), term);
}

Value geometric_lpmf(Value y, Value p) {
  const auto [misses, support] = Count(y);
  const Chance chance(p);
  const Value value = chance.log_p + guarded_mul(misses, chance.log_q);
  return density(with_partials(value, {chance.partial(1, misses)}), support, validity_term(chance.is_valid()));
}

Value poisson_lpmf(Value y, Value rate) {
  const auto link = log_of_link(rate);
  if (link && !link->can_vanish) return poisson_log_lpmf(y, link->log);
  const auto [count, support] = Count(y);
  const Value value = -count_deviance(count, rate - count, log_ratio(Positive(rate).log, count));
  const Value core = link ? with_partials(value, {{link->log, count}, {rate, -1}})
                          : with_partials(value, {{rate, poisson_slope(count, rate)}});
  return density(core, log_peak(count) + support, validity_term(rate >= 0));
}

Value poisson_log_lpmf(Value y, Value log_rate) {
  const auto [count, support] = Count(y);
  const Value excess = exp(log_rate) - count;
  const Value d = log_ratio(log_rate, count);
  const Value direct = excess - count * d;
  const Value value = -assume_at_bind(are_small(count), direct, select(has_exp_tail(d), count * exp_tail(d), direct));
  return add_term(with_partials(value, {{log_rate, -excess}}), log_peak(count) + support);
}

Value neg_binomial_2_lpmf(Value y, Value mu, Value phi) {
  if (const auto link = log_of_link(mu)) {
    const Value lp = neg_binomial_2_log_lpmf(y, link->log, phi);
    if (!link->can_vanish) return lp;
    return ir::with_partial(lp, mu, select(link->log == -kInfinity && y == 0, -phi / (mu + phi), 0));
  }
  const Count count(y);
  const Value total = mu + phi;
  const Value q = with_partials(phi / total, {{mu, -(phi / total / total)}, {phi, mu / total / total}});
  // log(total) would lose the smaller of its terms to rounding, which a count then multiplies.
  const Value logit_p = log(mu) - log(phi);
  const Value spill = log1p(min(mu, phi) / max(mu, phi));
  const Value log_q = with_partials(-max(logit_p, 0) - spill, {{mu, -1 / total}, {phi, mu / total / phi}});
  const Value lp = neg_binomial(count, phi, q * (mu - count.value), min(logit_p, 0) - spill, log_q,
                                {mu, q * poisson_slope(count.value, mu)});
  return add_term(lp, validity_term(is_non_negative_finite(mu)));
}

Value neg_binomial_2_log_lpmf(Value y, Value log_mu, Value phi) {
  const Count count(y);
  const Value logit_p = log_mu - log(phi);
  const Value p = logistic(logit_p);
  const Value q = logistic(-logit_p);
  const Value gap = phi * p - count.value * q;
  const Value excess = with_partials(gap, {{log_mu, (count.value + phi) * p * q}, {phi, p * gap / phi}});
  return neg_binomial(count, phi, excess, -softplus(-logit_p), -softplus(logit_p), {log_mu, -excess});
}

}  // namespace vecfuse::stats

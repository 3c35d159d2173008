#include "stats/gamma_family.hpp"

#include <cmath>

#include "ir/math/special_series.hpp"
#include "ir/vector/gamma.hpp"
#include "ir/vector/graph.hpp"
#include "stats/density_terms.hpp"
#include "stats/links.hpp"

namespace vecfuse::stats {
namespace {

using ir::special::kAsymptoticFrom;

// Whether a density takes the quickest formula for its kinds of argument, or one formula for all.
enum class Formula : bool { Quickest, Uniform };

// The gamma density and its inverse are shape / y times a Poisson term for the count `shape`, at the mean b y or b / y.
// That term's deviance is `excess - shape * log_ratio`, which cancels near the peak. If one of the two comes from the
// other, their errors cancel too, and it needs no series. That is free where it replaces a call for each row.
class GammaTerm {
 public:
  GammaTerm(Value y, Value in_support, Value shape, Value rate, bool is_inverse, Formula formula)
      : x(Positive(y).clamp_to_support(in_support)),
        a(shape),
        b(rate),
        is_inverse_(is_inverse),
        is_uniform_(formula == Formula::Uniform) {
    mean = is_inverse ? rate / x.value : rate * x.value;
    log_ratio = is_inverse ? -log_quotient(x, a, b) : log_quotient(b, x, a);
    excess = mean - shape;
    const auto takes_log = [](const Positive& factor) { return !factor.is_link && varies_by_row(factor.value); };
    if (is_plain()) {
      log_ratio = log_mean() - a.log;
    } else if (!is_uniform_ && (takes_log(b) || takes_log(x))) {
      replace_log_of(takes_log(b) ? b : x);
    } else if (!is_uniform_ && varies_by_row(rate) && !varies_by_row(y)) {
      // One expm1 takes the place of the link's exp. With a tiny shape it could overflow where the mean does not.
      constexpr double kShift = 660;
      const Value is_huge = log_ratio > 709;
      const Value scale = select(is_huge, shape * std::exp(kShift), shape);
      excess = with_partials(scale * expm1(log_ratio - select(is_huge, kShift, 0)), {{log_mean(), mean}, {shape, -1}});
    } else if (!is_uniform_ && takes_log(a)) {
      take_ratio(log(mean / a.value), log_mean() - a.log);
    } else {
      needs_series_ = true;
    }
  }

  // The usual prior has a small constant shape, for which the textbook's formula serves.
  bool is_plain() const { return !is_uniform_ && ir::constant_of(a.value < kAsymptoticFrom) == 1; }
  Value log_mean() const { return is_inverse_ ? b.log - x.log : b.log + x.log; }
  Value shape_slope() const { return log_ratio + digamma_gap(a.value); }
  // The Poisson term without its peak, and for the gamma density less `log_ratio`.
  Value kernel() const {
    const Value direct = (is_inverse_ ? a.value * log_ratio : guarded_mul(less_one(a.value), log_ratio)) - excess;
    if (!needs_series_) return direct;
    const Value series = a.value * exp_tail(log_ratio);
    return select(has_exp_tail(log_ratio), is_inverse_ ? -series : -series - log_ratio, direct);
  }

  Positive x;
  Positive a;
  Positive b;
  Value mean;
  Value log_ratio;  // log(mean / shape)
  Value excess;     // mean - shape

 private:
  Value is_in_range() const {
    const Value ratio = mean / a.value;
    return select(ratio < kInfinity, select(mean < ratio, mean, ratio), 0) > 1e-300;
  }

  // Both parts of the deviance come from mean / shape, where that is in range.
  void take_ratio(Value logarithm, Value out_of_range) {
    log_ratio = with_partials(select(is_in_range(), logarithm, out_of_range), {{log_mean() - a.log, 1}});
    excess = with_partials(select(is_in_range(), a.value * (mean / a.value - 1), excess), {{excess, 1}});
  }

  // One logarithm serves for the ratio and for its factor. It is that of the factor where the ratio is out of range.
  void replace_log_of(Positive& factor) {
    const double power_of_x = is_inverse_ ? -1 : 1;
    const double sign = &factor == &x ? power_of_x : 1;
    const Value rest = (&factor == &x ? b.log : power_of_x * x.log) - a.log;
    const Value logarithm = log(select(is_in_range(), mean / a.value, factor.value));
    take_ratio(logarithm, sign * logarithm + rest);
    factor.log = with_partials(select(is_in_range(), sign * (logarithm - rest), logarithm), {{factor.log, 1}});
  }

  bool is_inverse_;
  bool is_uniform_;
  bool needs_series_ = false;
};

// With both shapes large, a + b - 1 times a binomial term for a - 1 successes and b - 1 failures. The logarithms of
// the shapes leave the loop.
Value beta_of_invariant_shapes(const Chance& chance, Value a, Value b) {
  const auto& [p, log_p, log_q, is_link] = chance;
  const Value hits = less_one(a);
  const Value misses = less_one(b);
  const Value trials = hits + misses;
  const Value large = min(hits, misses) >= kAsymptoticFrom;

  Value kernel = guarded_mul(hits, log_p) + guarded_mul(misses, log_q);
  if (!is_link) {
    kernel = select(large, -binomial_deviance(hits, misses, misses * p - hits * (1 - p), log_p, log_q), kernel);
  } else if (ir::constant_of(large) != 0) {
    // Small shapes measure from 0. The two logarithms are then never both near 0.
    const Value hit_ratio = log_p - select(large, log_share(hits, misses), 0);
    const Value miss_ratio = log_q - select(large, log_share(misses, hits), 0);
    kernel = -binomial_deviance_of_logs(hits, misses, hit_ratio, miss_ratio,
                                        -(guarded_mul(hits, hit_ratio) + guarded_mul(misses, miss_ratio)));
  }
  const Value core = with_partials(
      kernel, {chance.partial(hits, misses), {a, log_p - ir::lbeta_slope(a, b)}, {b, log_q - ir::lbeta_slope(b, a)}});
  const Value peak = log_peak_from_one(hits) + log_peak_from_one(misses) - log_peak_from_one(trials) + log1p(trials);
  return add_term(core, stop_gradient(select(large, peak, -lbeta(a, b))));
}

// The part of a beta density that belongs to the shape a and the chance p. `excess` is b p - (a + 1) (1 - p).
struct BetaSide {
  BetaSide(Value a, Value b, Value log_p, Value excess) {
    // Near the peak log_p and beta_growth cancel, so there one logarithm gives their sum.
    const Value near = abs(excess) < 0.5 * (a + 1);
    const Value logarithm = log1p(select(near, excess, b) / (a + 1));
    value = a * logarithm + guarded_mul(select(near, -1, less_one(a)), log_p);
    slope = with_partials(logarithm + select(near, 0, log_p), {{log_p + ir::beta_growth(a, b), 1}}) +
            ir::beta_slope_remainder(a, b);
  }

  Value value;
  Value slope;
};

// One form for shapes of every size, with three logarithms.
Value beta_of_varying_shapes(const Chance& chance, Value q, Value a, Value b) {
  // Both sides have the one rounding error of this, which then cancels.
  const Value gap = b * chance.p - a * q;
  const BetaSide first(a, b, chance.log_p, gap - q);
  const BetaSide second(b, a, chance.log_q, -gap - chance.p);
  const Value value = select(a == 1 && b == 1, 0, first.value + second.value + ir::beta_remainder(a, b));
  return with_partials(value, {chance.partial(less_one(a), less_one(b)), {a, first.slope}, {b, second.slope}});
}

Value gamma_density(Value y, Value shape, Value rate, Formula formula) {
  const Value in_support = Positive(y).is_valid_or_zero();
  const GammaTerm term(y, in_support, shape, rate, false, formula);
  const Positive& b = term.b;
  const Value power = less_one(shape);
  const Value kernel = term.is_plain() ? guarded_mul(power, term.log_mean()) - term.mean : term.kernel();
  const Value log_constant = term.is_plain() ? -lgamma(shape) : log_peak(shape);
  Value core = with_partials(kernel, {{shape, term.shape_slope()}});
  core = b.is_link ? b.with_partial(core, -term.excess) : b.with_partial(core, shape, -term.x.value);
  core = term.x.with_partial(core, power, -rate);
  return add_term(density(core, support_term(in_support, y), stop_gradient(b.log) + b.validity()),
                  stop_gradient(log_constant) + validity_term(is_positive_finite(shape)));
}

Value inv_gamma_density(Value y, Value shape, Value scale, Formula formula) {
  const Value in_support = Positive(y).is_valid();
  const GammaTerm term(y, in_support, shape, scale, true, formula);
  const Positive& b = term.b;
  Value core = term.x.with_partial(with_partials(term.kernel(), {{shape, term.shape_slope()}}), term.excess);
  core =
      b.is_link && !b.can_vanish ? b.with_partial(core, -term.excess) : b.with_partial(core, shape, -1 / term.x.value);
  return add_term(density(core, support_term(in_support, y) - term.x.log, b.validity()),
                  stop_gradient(log_peak(shape) + term.a.log) + validity_term(is_positive_finite(shape)));
}

Value beta_density(Value y, Value a, Value b, Formula formula) {
  // A beta regression has the shapes p * precision and (1 - p) * precision.
  a = with_exact_complement(a);
  b = with_exact_complement(b);
  const Value in_support = Chance(y).is_valid();
  const Chance chance = Chance(y).clamp_to_support(in_support);
  const Value q = select(in_support, with_exact_complement(1 - y), 0.5);
  const Value core = formula == Formula::Uniform || varies_by_row(a) || varies_by_row(b)
                         ? beta_of_varying_shapes(chance, q, a, b)
                         : beta_of_invariant_shapes(chance, a, b);
  return density(core, support_term(in_support, y), validity_term(is_positive_finite(a) && is_positive_finite(b)));
}

}  // namespace

Value gamma_lpdf(Value y, Value shape, Value rate) { return gamma_density(y, shape, rate, Formula::Quickest); }
Value inv_gamma_lpdf(Value y, Value shape, Value scale) {
  return inv_gamma_density(y, shape, scale, Formula::Quickest);
}
Value beta_lpdf(Value y, Value a, Value b) { return beta_density(y, a, b, Formula::Quickest); }
Value chi_square_lpdf(Value y, Value nu) { return gamma_lpdf(y, 0.5 * nu, 0.5); }

Value uniform_gamma(std::span<const Value> x) { return gamma_density(x[0], x[1], x[2], Formula::Uniform); }
Value uniform_inv_gamma(std::span<const Value> x) { return inv_gamma_density(x[0], x[1], x[2], Formula::Uniform); }
Value uniform_chi_square(std::span<const Value> x) { return gamma_density(x[0], 0.5 * x[1], 0.5, Formula::Uniform); }
Value uniform_beta(std::span<const Value> x) { return beta_density(x[0], x[1], x[2], Formula::Uniform); }

}  // namespace vecfuse::stats

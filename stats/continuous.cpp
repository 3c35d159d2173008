#include <array>
#include <numbers>

#include "ir/math/special_series.hpp"
#include "ir/vector/gamma.hpp"
#include "ir/vector/graph.hpp"
#include "stats/density_terms.hpp"
#include "stats/links.hpp"

namespace vecfuse::stats {
namespace {

using ir::special::kAsymptoticFrom;
using ir::special::kHalfLogTwoPi;
using ir::special::polynomial;

constexpr double kLogPi = 1.14472988584940017414;

// The family needs no checks. A negative scale has a NaN log, a scale of 0 gives inf - inf, and an infinite outcome
// makes the core -inf.
Value location_scale(Value core, Value log_constant, Value sigma) {
  return add_term(core, log_constant - Positive(sigma).log);
}

// At the end of the support, a shape of 1 parts a density of 0 from an infinite one.
Value less_one(Value shape) { return ir::Graph::require(shape - 1, ir::Exactness::Sign); }

Value normal_core(Value y, Value mu, Value sigma) {
  const Value z = (y - mu) / sigma;
  return -0.5 * (z * z);
}

// log(1 + x^2) and x / (1 + x^2), also where x^2 overflows.
struct HeavyTail {
  Value log_spread;
  Value d_log_spread;
};

HeavyTail heavy_tail(Value x) {
  const Value huge = abs(x) > 1e18;
  const Value square = x * x;
  return {select(huge, 2, 1) * log1p(select(huge, abs(x), square)), select(huge, 1, x) / select(huge, x, 1 + square)};
}

// lgamma(h + 1/2) - lgamma(h) - log(h) / 2, which tends to 0 as h grows.
Value half_step_remainder(Value h) {
  static constexpr auto kSeries = [] {
    auto series = ir::special::kLgammaSeries;
    double power = 0.5;
    for (double& coefficient : series) {
      coefficient *= power - 2;
      power /= 4;
    }
    return series;
  }();
  const Value t = 1 / h;
  return select(h < kAsymptoticFrom, lgamma(h + 0.5) - lgamma(h) - 0.5 * log(h), t * polynomial(kSeries, t * t));
}

// The gamma density and its inverse are shape / y times a Poisson term for the count `shape`, at the mean b y or b / y.
// That term's deviance is `excess - shape * log_ratio`, which cancels near the peak. If one of the two comes from the
// other, their errors cancel too, and it needs no series. That is free where it replaces a call for each row.
class GammaTerm {
 public:
  GammaTerm(Value y, Value in_support, Value shape, Value rate, bool is_inverse)
      : x(Positive(y).clamp_to_support(in_support)), a(shape), b(rate), is_inverse_(is_inverse) {
    mean = is_inverse ? rate / x.value : rate * x.value;
    log_ratio = is_inverse ? -log_quotient(x, a, b) : log_quotient(b, x, a);
    excess = mean - shape;
    const auto takes_log = [](const Positive& factor) { return !factor.is_link && varies_by_row(factor.value); };
    if (is_plain()) {
      log_ratio = log_mean() - a.log;
    } else if (takes_log(b) || takes_log(x)) {
      replace_log_of(takes_log(b) ? b : x);
    } else if (varies_by_row(rate) && !varies_by_row(y)) {
      // One expm1 takes the place of the link's exp.
      excess = with_partials(shape * expm1(log_ratio), {{log_mean(), mean}, {shape, -1}});
    } else {
      needs_series_ = true;
    }
  }

  // The usual prior has a small constant shape, for which the textbook's formula serves.
  bool is_plain() const { return ir::constant_of(a.value < kAsymptoticFrom) == 1; }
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
  // One logarithm serves for the ratio and for its factor. It is that of the factor where the ratio is out of range.
  void replace_log_of(Positive& factor) {
    const double power_of_x = is_inverse_ ? -1 : 1;
    const double sign = &factor == &x ? power_of_x : 1;
    const Value rest = (&factor == &x ? b.log : power_of_x * x.log) - a.log;
    const Value ratio = mean / a.value;
    const Value in_range = select(ratio < kInfinity, select(mean < ratio, mean, ratio), 0) > 1e-300;
    const Value logarithm = log(select(in_range, ratio, factor.value));
    log_ratio = with_partials(select(in_range, logarithm, sign * logarithm + rest), {{log_mean() - a.log, 1}});
    excess = with_partials(select(in_range, a.value * (ratio - 1), excess), {{excess, 1}});
    factor.log = with_partials(select(in_range, sign * (logarithm - rest), logarithm), {{factor.log, 1}});
  }

  bool is_inverse_;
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

// expm1(x) to 1e-14, from exp(x) and with far less work.
Value growth_of(Value x, Value exp_x) {
  static constexpr std::array kTail{1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720};
  const Value square = x * x;
  return with_partials(select(square < 0x1p-12, x + square * ir::special::paired_polynomial(kTail, x), exp_x - 1),
                       {{x, exp_x}});
}

}  // namespace

Value normal_lpdf(Value y, Value mu, Value sigma) {
  return location_scale(normal_core(y, mu, sigma), -kHalfLogTwoPi, sigma);
}

Value lognormal_lpdf(Value y, Value mu, Value sigma) {
  const Positive outcome(y);
  const Value in_support = outcome.is_valid();
  const Value log_y = outcome.clamp_to_support(in_support).log;
  const Value of_outcome = support_term(in_support, y) - log_y;
  return location_scale(add_term(normal_core(log_y, mu, sigma), of_outcome), -kHalfLogTwoPi, sigma);
}

Value student_t_lpdf(Value y, Value nu, Value mu, Value sigma) {
  const Value z = (y - mu) / sigma;
  const Value root = sqrt(nu);
  const Value x = z / root;
  const auto [log_spread, d_log_spread] = heavy_tail(x);
  const Value share = x * d_log_spread;
  const Value rest = 1 / (1 + x * x);

  // The slopes in z and in log(sigma). Their own slopes in nu are of order 1 / nu^2, which the chain rule would
  // reach as differences of terms of order 1 / nu.
  const Value mixed = d_log_spread / root * (rest / nu - share);
  const Value z_slope =
      with_partials(-(nu + 1) / root * d_log_spread, {{z, (nu + 1) / nu * rest * (share - rest)}, {nu, mixed}});
  const Value d_log_sigma =
      with_partials(nu * share - rest, {{z, 2 * (nu + 1) / root * d_log_spread * rest}, {nu, -(z * mixed)}});
  const Positive scale(sigma);
  const Value core = scale.with_partial(
      with_partials(
          -0.5 * (nu + 1) * log_spread,
          {{y - mu, z_slope / sigma},
           {nu, 0.5 * (share / nu - select(has_exp_tail(log_spread), exp_tail(-log_spread), log_spread - share))}}),
      d_log_sigma);
  const Value log_constant = half_step_remainder(0.5 * nu) - kHalfLogTwoPi + validity_term(is_positive_finite(nu));
  return add_term(core, log_constant - stop_gradient(scale.log));
}

Value cauchy_lpdf(Value y, Value mu, Value sigma) {
  const Value z = (y - mu) / sigma;
  const auto [log_spread, d_log_spread] = heavy_tail(z);
  return location_scale(with_partials(-log_spread, {{z, -2 * d_log_spread}}), -kLogPi, sigma);
}

Value logistic_lpdf(Value y, Value mu, Value sigma) {
  const Value z = (y - mu) / sigma;
  // The slope is -tanh(z / 2), from the exp that the value takes.
  const Value odds = ir::apply(ir::Op::ExpNonPositive, -abs(z));
  const Value fall = growth_of(-abs(z), odds) / (1 + odds);
  const Value slope = with_partials(select(z < 0, -fall, fall), {{z, -2 * logistic(z) * logistic(-z)}});
  return location_scale(with_partials(-(softplus(z) + softplus(-z)), {{z, slope}}), 0, sigma);
}

Value double_exponential_lpdf(Value y, Value mu, Value sigma) {
  const Value distance = ir::Graph::require(abs((y - mu) / sigma), ir::Exactness::Edges);
  return location_scale(-distance, -std::numbers::ln2, sigma);
}

Value exponential_lpdf(Value y, Value rate) {
  const Value in_support = is_non_negative_finite(y);
  const Positive positive(rate);
  const Value x = clamp_to_support(in_support, y, 0);
  return density(-(positive.is_link ? guarded_mul(rate, x) : rate * x), support_term(in_support, y),
                 positive.log + positive.validity());
}

Value gamma_lpdf(Value y, Value shape, Value rate) {
  const Value in_support = Positive(y).is_valid_or_zero();
  const GammaTerm term(y, in_support, shape, rate, false);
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

Value inv_gamma_lpdf(Value y, Value shape, Value scale) {
  const Value in_support = Positive(y).is_valid();
  const GammaTerm term(y, in_support, shape, scale, true);
  const Positive& b = term.b;
  Value core = term.x.with_partial(with_partials(term.kernel(), {{shape, term.shape_slope()}}), term.excess);
  core =
      b.is_link && !b.can_vanish ? b.with_partial(core, -term.excess) : b.with_partial(core, shape, -1 / term.x.value);
  return add_term(density(core, support_term(in_support, y) - term.x.log, b.validity()),
                  stop_gradient(log_peak(shape) + term.a.log) + validity_term(is_positive_finite(shape)));
}

Value beta_lpdf(Value y, Value a, Value b) {
  // A beta regression has the shapes p * precision and (1 - p) * precision.
  a = with_exact_complement(a);
  b = with_exact_complement(b);
  const Value in_support = Chance(y).is_valid();
  const Chance chance = Chance(y).clamp_to_support(in_support);
  const Value q = select(in_support, with_exact_complement(1 - y), 0.5);
  const Value core = varies_by_row(a) || varies_by_row(b) ? beta_of_varying_shapes(chance, q, a, b)
                                                          : beta_of_invariant_shapes(chance, a, b);
  return density(core, support_term(in_support, y), validity_term(is_positive_finite(a) && is_positive_finite(b)));
}

Value weibull_lpdf(Value y, Value shape, Value scale) {
  const Value in_support = Positive(y).is_valid_or_zero();
  const Positive x = Positive(y).clamp_to_support(in_support);
  const Positive b(scale);
  const Value log_ratio = log_quotient(x, Positive(1), b);
  const Value log_growth = guarded_mul(less_one(shape), log_ratio);
  const Value log_hazard = shape * log_ratio;
  const Value hazard = exp(log_hazard);
  const Value growth = growth_of(log_hazard, hazard);
  Value core =
      with_partials(select(hazard == kInfinity, -kInfinity, log_growth - hazard), {{shape, -(log_ratio * growth)}});
  core = x.is_link && !x.can_vanish ? x.with_partial(core, shape - 1 - shape * hazard)
                                    : x.with_partial(core, shape - 1, -shape / scale * exp(log_growth));
  core = b.is_link ? b.with_partial(core, shape * growth) : ir::with_partial(core, scale, shape / scale * growth);
  return add_term(density(core, support_term(in_support, y), b.validity() - stop_gradient(b.log)),
                  log(shape) + validity_term(is_positive_finite(shape)));
}

Value uniform_lpdf(Value y, Value lower, Value upper) {
  const Value valid = -kInfinity < lower && lower < upper && upper < kInfinity;
  return add_term(support_term(lower <= y && y <= upper, y), validity_term(valid) - log(upper - lower));
}

Value normal_lcdf(Value y, Value mu, Value sigma) {
  const auto [z, value, z_slope] = LogNormalCdf((y - mu) / sigma);
  const Value slope = z_slope / sigma;
  return add_term(with_partials(value, {{y, slope}, {mu, -slope}, {sigma, -(slope * z)}}), validity_term(sigma > 0));
}

}  // namespace vecfuse::stats

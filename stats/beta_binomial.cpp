// The beta-binomial density is a binomial coefficient and lbeta(a + hits, b + misses) - lbeta(a, b). Both lbeta are
// taken by Stirling's formula, as in ir::positive_lbeta, and their large terms are cancelled beforehand.

#include "ir/math/special_series.hpp"
#include "ir/vector/gamma.hpp"
#include "stats/density_terms.hpp"
#include "stats/links.hpp"

namespace vecfuse::stats {
namespace {

using ir::special::digamma_remainder;
using ir::special::stirling_remainder;

/// A quantity at two points, and its change between them, which arithmetic keeps however close the points are.
struct Step {
  Step(double constant) : from(constant), to(constant) {}
  Step(Value from, Value to, Value change) : from(from), to(to), change(change) {}

  friend Step operator+(const Step& x, double c) { return {x.from + c, x.to + c, x.change}; }
  friend Step operator*(const Step& x, const Step& y) {
    return {x.from * y.from, x.to * y.to, x.change * y.to + x.from * y.change};
  }
  friend Step operator/(const Step& x, const Step& y) {
    const Value inverse = 1 / y.to;
    const Value from = x.from / y.from;
    return {from, x.to * inverse, (x.change - from * y.change) * inverse};
  }

  Value from;
  Value to;
  Value change;
};

/// The parts of ir::beta_remainder that need no logarithm.
struct Shapes {
  Shapes(Value a, Value b) : inverse_total(1 / (a + b)) {
    const Value small = select(a < b, a, b);
    const Value large = select(a < b, b, a);
    parallel = small * (large * inverse_total);
    square_spread = (a + b + 1) * (1 / (a + 1)) * (1 / (b + 1));
    of_small = stirling_remainder(small + 1);
    of_large = stirling_remainder(Step(large + 1, a + b + 1, small)).change;
  }

  Value inverse_total;
  Value parallel;
  Value square_spread;
  Value of_small;
  Value of_large;
};

/// What belongs to the shape `a` and its count `hits`, where `b` and `misses` are the others. The reciprocals are
/// written so that the two sides and the Shapes share them, since divisions bound the speed.
struct Side {
  Side(Value a, Value b, Value hits, Value misses, const Shapes& before, const Shapes& after) {
    const Value trials = hits + misses;
    const Value next_a = a + hits;
    const Value next_b = b + misses;
    const Value inverse = 1 / (next_a + next_b + 1);
    const Value hit_growth = hits * (1 / (a + 1));
    const Value excess = (hit_growth * b - misses) * inverse;
    // The logarithm of (a + 1) / (a + b + 1) after the trials, less that before them.
    log_gain = log_with_excess((1 + hit_growth) * ((a + b + 1) * inverse), excess);

    const Value log_ratio = -log1p(next_b * (1 / (next_a + 1))) - log_share(hits, misses);
    const Value direct = a * log_gain + guarded_mul(hits, log_ratio);
    const Value careful = -excess - deviance(a, a * excess, log_gain) - deviance(hits, -(a + 1) * excess, log_ratio);
    value = assume_at_bind(are_small(trials), direct, select(hits == 0 || misses == 0, direct, careful));

    // The rest of the slope in `a`, which is a difference of four digamma.
    const Value of_hits = b * before.inverse_total / a - next_b * after.inverse_total / next_a +
                          (digamma_remainder(a + 1) - digamma_remainder(next_a + 1));
    const Value of_trials = digamma_remainder(next_a + next_b + 1) - digamma_remainder(a + b + 1);
    slope_remainder = select(hits == 0, -(trials * after.inverse_total * before.inverse_total), of_hits) + of_trials;
  }

  Value log_gain;
  Value value;
  Value slope_remainder;
};

}  // namespace

Value beta_binomial_lpmf(Value y, Value trials, Value a, Value b) {
  a = with_exact_complement(a);
  b = with_exact_complement(b);
  const auto [hits, misses, term] = Trials(y, trials);
  const Value count = hits + misses;
  const Shapes before(a, b);
  const Shapes after(a + hits, b + misses);
  const Side first(a, b, hits, misses, before, after);
  const Side second(b, a, misses, hits, before, after);

  // If the smaller shape has no count, the outcome can be all but certain. Every term must then be as small as that
  // shape, and so must every term of the slope in the larger one. Equal terms cannot be left to cancel, since one may
  // be a scalar and the other a vector, which rounds differently.
  const Value is_second = a < b;
  const Value small = select(is_second, a, b);
  const Value large = select(is_second, b, a);
  const Value is_one_sided = select(is_second, hits, misses) == 0;
  const Value one_sided_slope = ir::beta_slope_remainder(large, small) - ir::beta_slope_remainder(large + count, small);

  const Value ratio =
      before.parallel / after.parallel * select(is_one_sided, 1, sqrt(before.square_spread / after.square_spread));
  const Value excess = select(is_one_sided, -(small * before.inverse_total * (count / (large + count))), 1);
  const Value remainder =
      log_with_excess(ratio, excess) +
      select(is_one_sided, 0.5 * select(is_second, second.log_gain, first.log_gain), 0) +
      (select(is_one_sided, 0, after.of_small - before.of_small) + (before.of_large - after.of_large));

  const Value core = with_partials(
      first.value + second.value + remainder,
      {{a, first.log_gain + select(is_one_sided && !is_second, one_sided_slope, first.slope_remainder)},
       {b, second.log_gain + select(is_one_sided && is_second, one_sided_slope, second.slope_remainder)}});
  return density(select(count == 0, 0, core), term, validity_term(is_positive_finite(a) && is_positive_finite(b)));
}

}  // namespace vecfuse::stats

#include "stats/density_terms.hpp"

#include <array>
#include <numbers>
#include <utility>

#include "ir/math/elementary.hpp"
#include "ir/math/special_series.hpp"
#include "ir/vector/graph.hpp"
#include "stats/links.hpp"

namespace vecfuse::stats {
namespace {

/// A logarithm to twice the usual precision. Sums of the high parts are exact.
std::pair<Value, Value> split_log(const Positive& x) {
  if (x.is_link) return {x.log, 0};
  constexpr double kRounder = ir::elementary::kRounder * 0x1p-32;
  const Value is_normal = abs(x.log) < 700;
  const Value high = select(is_normal, (x.log + kRounder) - kRounder, x.log);
  return {high, select(is_normal, ir::apply(ir::Op::LogLess, x.value, high), 0)};
}

/// Stirling's formula holds from 1 up.
Value from_one(Value x) { return select(x < 1, x + 1, x); }

}  // namespace

bool varies_by_row(Value x) { return size_of(x) != ir::kScalar && ir::Graph::of({x})->node(x).varies; }

Value density(Value core, Value of_outcome, Value of_parameters) {
  // A sum takes its terms off from the outside, and stops at one that must stay in the loop.
  if (varies_by_row(of_parameters)) return add_term(add_term(core, of_parameters), of_outcome);
  return add_term(add_term(core, of_outcome), of_parameters);
}

Value deciding(Value condition) { return ir::Graph::require(condition, ir::Exactness::Sign); }

Value validity_term(Value valid) { return select(deciding(valid), 0, kNan); }

Value support_term(Value in_support, Value outcome) {
  return stop_gradient(select(deciding(in_support), 0, min(outcome, -kInfinity)));
}

// The stated slope spares everything upstream the guarded multiplications that follow a select.
Value clamp_to_support(Value in_support, Value outcome, double stand_in) {
  return with_partials(select(in_support, outcome, stand_in), {{outcome, 1}});
}

Value less_one(Value shape) { return deciding(shape - 1); }

Value is_positive_finite(Value x) { return x > 0 && x < kInfinity; }

Value is_non_negative_finite(Value x) { return x >= 0 && x < kInfinity; }

// Adding 2^52 rounds a double to a whole number. Counts are data, which bind works on in double for every back end.
Value is_count(Value x) {
  constexpr double kAllWhole = 0x1p52;
  return is_non_negative_finite(x) && (x >= kAllWhole || (x + kAllWhole) - kAllWhole == x);
}

Count::Count(Value y, Value in_support)
    : value(stop_gradient(select(in_support, y, 0))), support(support_term(in_support, y)) {}

Trials::Trials(Value y, Value trials) {
  const Count count(y, is_count(y) && y <= trials);
  const Value total = stop_gradient(trials);
  hits = count.value;
  misses = total - hits;
  // With no hits or no misses, one peak is 0 and the other two are equal.
  term = log_peak(hits) + log_peak(misses) - log_peak(total) + count.support + validity_term(is_count(trials));
}

Value with_partials(Value value, std::initializer_list<StatedPartial> partials) {
  Value result = stop_gradient(value);
  for (const auto& [argument, slope] : partials) result = ir::with_partial(result, argument, slope);
  return result;
}

Positive::Positive(Value x) : value(x) {
  const auto link = log_of_link(x);
  is_link = link.has_value();
  can_vanish = link && link->can_vanish;
  log = link ? link->log : ir::Graph::require(ir::log(x), ir::Exactness::Edges);
}

Value Positive::validity() const { return is_link ? stop_gradient(0 * log) : validity_term(is_valid()); }

Positive Positive::clamp_to_support(Value in_support) const {
  Positive result = *this;
  result.value = stats::clamp_to_support(in_support, value, 1);
  result.log = is_link ? stats::clamp_to_support(in_support, log, 0) : ir::log(result.value);
  return result;
}

Value Positive::with_partial(Value core, Value of_log, Value of_value) const {
  if (!is_link) return ir::with_partial(core, value, add_term(guarded_div(of_log, value), of_value));
  core = ir::with_partial(core, log, of_log);
  return ir::constant_of(of_value) == 0 ? core : ir::with_partial(core, value, of_value);
}

Value log_quotient(const Positive& a, const Positive& b, const Positive& c) {
  const auto [high_a, low_a] = split_log(a);
  const auto [high_b, low_b] = split_log(b);
  const auto [high_c, low_c] = split_log(c);
  // A link's logarithm is not short, so it comes last.
  const auto total = [&](Value x, Value y, Value z) { return c.is_link && !a.is_link ? (x + y) - z : x + (y - z); };
  return with_partials(total(high_a, high_b, high_c) + total(low_a, low_b, low_c), {{a.log + (b.log - c.log), 1}});
}

Value log_over_bound(const Positive& x, const Positive& bound) {
  if (x.is_link || bound.is_link || !varies_by_row(bound.value)) return log_quotient(x, Positive(1), bound);
  const Value gap = (x.value - bound.value) / bound.value;
  const Value fits = gap < kInfinity;
  const Value logarithm = log_with_excess(select(fits, 1 + abs(gap), bound.value), gap);
  return with_partials(select(fits, logarithm, x.log - logarithm), {{x.log - bound.log, 1}});
}

Value is_below(const Positive& a, const Positive& b) {
  if (!a.is_link || !b.is_link) return a.value < b.value;
  return select(is_positive_finite(b.value), a.value < b.value, a.log < b.log);
}

Value log_with_excess(Value x, Value excess) {
  const Value near = abs(excess) < 0.5;
  const Value rounded = select(near, 1 + excess, x);
  return log(rounded) + stop_gradient(select(near, excess - (rounded - 1), 0));
}

HeavyTail heavy_tail(Value x) {
  const Value huge = abs(x) > 1e18;
  const Value square = x * x;
  return {select(huge, 2, 1) * log1p(select(huge, abs(x), square)), select(huge, 1, x) / select(huge, x, 1 + square)};
}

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
  return select(h < ir::special::kAsymptoticFrom, lgamma(h + 0.5) - lgamma(h) - 0.5 * log(h),
                t * ir::special::polynomial(kSeries, t * t));
}

Value growth_of(Value x, Value exp_x) {
  static constexpr std::array kTail{1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720};
  const Value square = x * x;
  return with_partials(select(square < 0x1p-12, x + square * ir::special::paired_polynomial(kTail, x), exp_x - 1),
                       {{x, exp_x}});
}

Value digamma_gap(Value x) {
  return ir::special::digamma_remainder(from_one(x)) + select(x < 1, 1 / x + (log(x) - log(from_one(x))), 0);
}

Chance::Chance(Value p) : p(p) {
  const auto link = log_of_link(p);
  const auto complement = log1p_of_link(-p);
  is_link = link || complement;
  log_p = link ? link->log : log(p);
  log_q = complement ? *complement : log1p(-p);
}

Chance Chance::clamp_to_support(Value in_support) const {
  if (!is_link) return Chance(stats::clamp_to_support(in_support, p, 0.5));
  Chance result = *this;
  result.p = stats::clamp_to_support(in_support, p, 0.5);
  result.log_p = stats::clamp_to_support(in_support, log_p, -std::numbers::ln2);
  result.log_q = stats::clamp_to_support(in_support, log_q, -std::numbers::ln2);
  return result;
}

StatedPartial Chance::partial(Value hits, Value misses) const {
  if (!is_link) return {p, guarded_div(hits, p) - guarded_div(misses, 1 - p)};
  return {ir::with_partial(ir::with_partial(stop_gradient(p), log_p, hits), log_q, misses), 1};
}

Value log_peak_from_one(Value count) {
  return -ir::special::kHalfLogTwoPi - 0.5 * log(count) - ir::special::stirling_remainder(count);
}

Value log_peak(Value count) {
  const Value raised = from_one(count);
  const Value shift = select(count < 1, 1 + count * (log(count) - log(raised)), 0);
  return select(count == 0, 0, log_peak_from_one(raised) + shift);
}

Value deviance(Value count, Value excess, Value log_ratio) {
  // log_ratio is 2 atanh(v), and the first term of that series cancels against the excess.
  static constexpr std::array kAtanhTail{1.0 / 3, 1.0 / 5, 1.0 / 7, 1.0 / 9, 1.0 / 11, 1.0 / 13, 1.0 / 15};
  const Value twice = count + count;
  const Value v = excess / (twice + excess);
  const Value square = v * v;
  const Value near_peak = v * (excess - twice * square * ir::special::polynomial(kAtanhTail, square));
  return select(square < 1.0 / 64, near_peak, excess - guarded_mul(count, log_ratio));
}

Value exp_tail(Value d) {
  static constexpr std::array kTail{1.0 / 2,    1.0 / 6,     1.0 / 24,     1.0 / 120,    1.0 / 720,
                                    1.0 / 5040, 1.0 / 40320, 1.0 / 362880, 1.0 / 3628800};
  return d * d * ir::special::paired_polynomial(kTail, d);
}

Value has_exp_tail(Value d) { return d * d < 1.0 / 64; }

Value log_share(Value part, Value rest) { return -log1p(rest / part); }

Value binomial_deviance_of_logs(Value hits, Value misses, Value hit_ratio, Value miss_ratio, Value direct) {
  // The smaller count has the larger ratio, and sets the size of the terms that cancel in `direct`.
  const Value near = hit_ratio * hit_ratio + miss_ratio * miss_ratio < 1.0 / 64;
  return select(near, hits * exp_tail(hit_ratio) + misses * exp_tail(miss_ratio), direct);
}

Value are_small(Value counts) { return max(counts) <= 512; }

Value count_deviance(Value count, Value excess, Value log_ratio) {
  return assume_at_bind(are_small(count), excess - guarded_mul(count, log_ratio), deviance(count, excess, log_ratio));
}

Value binomial_deviance(Value hits, Value misses, Value excess, Value log_p, Value log_q) {
  const Value trials = hits + misses;
  return deviance(hits, excess, log_p - log(hits / trials)) + deviance(misses, -excess, log_q - log(misses / trials));
}

Value binomial_count_deviance(Value hits, Value misses, Value excess, Value log_p, Value log_q) {
  const Value trials = hits + misses;
  const Value direct =
      guarded_mul(hits, log_p - log(hits / trials)) + guarded_mul(misses, log_q - log(misses / trials));
  // Without trials both guards would hide a NaN.
  return assume_at_bind(are_small(trials) && min(trials) > 0, -direct,
                        binomial_deviance(hits, misses, excess, log_p, log_q));
}

}  // namespace vecfuse::stats

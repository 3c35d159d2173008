#include "lang/density_terms.hpp"

#include <array>

#include "ir/functions.hpp"
#include "ir/graph.hpp"
#include "ir/special_series.hpp"

namespace vecfuse::lang {

Value density(Value core, Value of_outcome, Value of_parameters) {
  return ir::add_term(ir::add_term(core, of_outcome), of_parameters);
}

Value validity_term(Value valid) { return select(valid, 0, std::numeric_limits<double>::quiet_NaN()); }

Value support_term(Value in_support, Value outcome) {
  return ir::stop_gradient(select(in_support, 0, min(outcome, -kInfinity)));
}

// The stated slope spares everything upstream the guarded multiplications that follow a select.
Value usable(Value in_support, Value outcome, double stand_in) {
  return with_slopes(select(in_support, outcome, stand_in), {{outcome, 1}});
}

Value log_of_scale(Value x) {
  ir::Graph* graph = ir::Graph::of({x});
  if (graph == nullptr || graph->node(x).op != ir::Op::Exp) return log(x);
  const Value exponent = graph->value(graph->node(x).args[0]);
  return with_slopes(select(x == 0, -kInfinity, select(x == kInfinity, kInfinity, exponent)), {{exponent, 1}});
}

Value is_positive_finite(Value x) { return x > 0 && x < kInfinity; }

Value is_non_negative_finite(Value x) { return x >= 0 && x < kInfinity; }

Value with_slopes(Value value, std::initializer_list<Partial> partials) {
  Value result = ir::stop_gradient(value);
  for (const auto& [argument, slope] : partials) result = ir::with_slope(result, argument, slope);
  return result;
}

Value log_peak_from_one(Value count) {
  return -ir::special::kHalfLogTwoPi - 0.5 * log(count) - ir::special::stirling_remainder(count);
}

Value log_peak(Value count) {
  const Value direct = ir::guarded_mul(count, log(count)) - count - lgamma(count + 1);
  return select(count < 1, direct, log_peak_from_one(count));
}

Value deviance(Value count, Value excess, Value log_ratio) {
  // log_ratio is 2 atanh(v), and the first term of that series cancels against the excess.
  static constexpr std::array kAtanhTail{1.0 / 3, 1.0 / 5, 1.0 / 7, 1.0 / 9, 1.0 / 11, 1.0 / 13, 1.0 / 15};
  const Value twice = count + count;
  const Value v = excess / (twice + excess);
  const Value square = v * v;
  const Value near_peak = v * (excess - twice * square * ir::special::polynomial(kAtanhTail, square));
  return select(square < 1.0 / 64, near_peak, excess - ir::guarded_mul(count, log_ratio));
}

Value are_small(Value counts) { return max(counts) <= 512; }

Value count_deviance(Value count, Value excess, Value log_ratio) {
  return ir::shortcut(are_small(count), excess - ir::guarded_mul(count, log_ratio), deviance(count, excess, log_ratio));
}

Value binomial_deviance(Value hits, Value misses, Value excess, Value log_p, Value log_q) {
  const Value trials = hits + misses;
  return deviance(hits, excess, log_p - log(hits / trials)) + deviance(misses, -excess, log_q - log(misses / trials));
}

Value binomial_count_deviance(Value hits, Value misses, Value excess, Value log_p, Value log_q) {
  const Value trials = hits + misses;
  const Value direct =
      ir::guarded_mul(hits, log_p - log(hits / trials)) + ir::guarded_mul(misses, log_q - log(misses / trials));
  // Without trials both guards would hide a NaN.
  return ir::shortcut(are_small(trials) && min(trials) > 0, -direct,
                      binomial_deviance(hits, misses, excess, log_p, log_q));
}

}  // namespace vecfuse::lang

#include "stats/sample_sums.hpp"

#include <array>

#include "stats/density_terms.hpp"

namespace vecfuse::stats {
namespace {

constexpr double kLargestOutcome = 1e100;

bool is_sample(std::span<const Value> arguments) {
  const auto is_scalar = [&](std::size_t k) { return size_of(arguments[k]) == ir::kScalar; };
  return !is_scalar(0) && !varies_by_row(arguments[0]) && is_scalar(1) && is_scalar(2);
}

Value all_below(Value y, double bound) { return count(y) > 0 && min(y) > 1 / kLargestOutcome && max(y) < bound; }

/// For a density that has `power log(ratio) - mean_at_centre ratio` in each row, where the ratios average 1.
Value gamma_differences(Value ratio, Value power, Value mean_at_centre) {
  // The second sum is only what rounding left of the centre, so its sign says nothing where the mean overflows.
  return power * sum(log(ratio)) - select(mean_at_centre < kInfinity, mean_at_centre, 0) * sum(ratio - 1);
}

/// log(x / centre), given x - centre.
Value log_relative(Value x, Value centre, Value difference) {
  return select(difference > -0.5 * centre, log1p(difference / centre), log(x / centre));
}

}  // namespace

Value gamma_sum(std::span<const Value> arguments, Value by_rows) {
  if (!is_sample(arguments)) return by_rows;
  const Value y = arguments[0];
  const Value shape = arguments[1];
  const Value rate = arguments[2];
  const Value centre = mean(y);
  const Value total =
      count(y) * gamma_lpdf(centre, shape, rate) + gamma_differences(y / centre, shape - 1, rate * centre);
  return assume_at_bind(all_below(y, kLargestOutcome), total, by_rows);
}

Value inv_gamma_sum(std::span<const Value> arguments, Value by_rows) {
  if (!is_sample(arguments)) return by_rows;
  const Value y = arguments[0];
  const Value shape = arguments[1];
  const Value scale = arguments[2];
  const Value centre = 1 / mean(1 / y);
  const Value total =
      count(y) * inv_gamma_lpdf(centre, shape, scale) + gamma_differences(centre / y, shape + 1, scale / centre);
  return assume_at_bind(all_below(y, kLargestOutcome), total, by_rows);
}

Value chi_square_sum(std::span<const Value> arguments, Value by_rows) {
  return gamma_sum(std::array<Value, 3>{arguments[0], 0.5 * arguments[1], 0.5}, by_rows);
}

Value beta_sum(std::span<const Value> arguments, Value by_rows) {
  if (!is_sample(arguments)) return by_rows;
  const Value y = arguments[0];
  const Value a = arguments[1];
  const Value b = arguments[2];
  const Value centre = min(mean(y), max(y));  // Rounding could take the mean to 1.
  const Value differences =
      (a - 1) * sum(log_relative(y, centre, y - centre)) + (b - 1) * sum(log_relative(1 - y, 1 - centre, centre - y));
  return assume_at_bind(all_below(y, 1), count(y) * beta_lpdf(centre, a, b) + differences, by_rows);
}

Value pareto_sum(std::span<const Value> arguments, Value by_rows) {
  if (!is_sample(arguments)) return by_rows;
  const Value y = arguments[0];
  const Value shape = arguments[2];
  const Value least = min(y);
  const Value total =
      count(y) * pareto_lpdf(least, arguments[1], shape) - (shape + 1) * sum(log1p((y - least) / least));
  return assume_at_bind(all_below(y, kLargestOutcome), total, by_rows);
}

}  // namespace vecfuse::stats

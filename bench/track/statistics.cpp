#include "bench/track/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "bench/timing.hpp"

namespace vecfuse::bench::track {
namespace {

double square(double x) { return x * x; }

Estimate trimmed_mean(std::vector<double> values) {
  std::ranges::sort(values);
  const std::size_t count = values.size();
  const std::size_t cut = count / 5;
  const auto kept = static_cast<double>(count - 2 * cut);
  Estimate mean{.freedom = kept - 1};
  for (std::size_t i = cut; i < count - cut; ++i) mean.value += values[i] / kept;
  if (count == 1) return mean;

  // Its variance comes from the sample with those that were cut moved to the nearest that was kept.
  const double low = values[cut];
  const double high = values[count - 1 - cut];
  double centre = 0;
  for (double& value : values) {
    value = std::clamp(value, low, high);
    centre += value / static_cast<double>(count);
  }
  for (const double value : values) mean.variance += square(value - centre) / (kept * (kept - 1));
  return mean;
}

/// The chance that |T| is below sqrt(freedom) tan(angle), which for whole degrees of freedom is a finite series.
double chance_within(double angle, int freedom) {
  const bool odd = freedom % 2 == 1;
  const double cosine = std::cos(angle);
  double term = odd ? cosine : 1;
  double sum = 0;
  for (int power = odd ? 1 : 0; power <= freedom - 2; power += 2) {
    sum += term;
    term *= cosine * cosine * (power + 1) / (power + 2);
  }
  return odd ? (angle + std::sin(angle) * sum) * 2 / std::numbers::pi : std::sin(angle) * sum;
}

}  // namespace

Estimate level(const std::vector<double>& times) {
  std::vector<double> logs = times;
  for (double& entry : logs) entry = std::log(entry);
  return trimmed_mean(std::move(logs));
}

Estimate ratio_of(const Estimate& base, const Estimate& next) {
  Estimate ratio{next.value - base.value, base.variance + next.variance};
  if (base.freedom == 0 || next.freedom == 0) return ratio;
  const double weight = square(base.variance) / base.freedom + square(next.variance) / next.freedom;
  ratio.freedom = weight > 0 ? square(ratio.variance) / weight : base.freedom + next.freedom;
  return ratio;
}

Estimate paired_ratio(const std::vector<double>& base, const std::vector<double>& next) {
  std::vector<double> ratios = next;
  for (std::size_t i = 0; i < ratios.size(); ++i) ratios[i] /= base[i];
  return level(ratios);
}

Estimate common_ratio(const std::vector<Estimate>& ratios) {
  std::vector<double> values;
  std::vector<double> variances;
  for (const Estimate& ratio : ratios) {
    values.push_back(ratio.value);
    variances.push_back(ratio.variance);
  }
  const double centre = median(values);
  for (double& value : values) value -= centre;
  // Rows differ by more than their samples show: each process lays out its memory anew, and drift touches them
  // unevenly.
  const double sampling = median(variances);
  const double between_rows = std::max(0.0, square(scatter(values)) - sampling);
  const double of_median = std::numbers::pi / 2 * (between_rows + sampling) / static_cast<double>(ratios.size());
  return {centre, between_rows + of_median};
}

double scatter(std::vector<double> deviations) {
  constexpr double normal_quartile = 0.6745;
  for (double& deviation : deviations) deviation = std::abs(deviation);
  return median(deviations) / normal_quartile;
}

double critical_t(double chance, double freedom) {
  // Rounding down errs on the wide side, and past the cap t hardly changes.
  const int whole = static_cast<int>(std::clamp(freedom + 1e-9, 1.0, 200.0));
  double low = 0;
  double high = std::numbers::pi / 2;
  for (int step = 0; step < 50; ++step) {
    const double middle = (low + high) / 2;
    (1 - chance_within(middle, whole) > chance ? low : high) = middle;
  }
  return std::sqrt(whole) * std::tan(low);
}

Change to_change(const Estimate& ratio, std::size_t tests) {
  Change change{std::exp(ratio.value)};
  if (ratio.freedom == 0) return change;
  const double margin = critical_t(family_error / static_cast<double>(std::max<std::size_t>(tests, 1)), ratio.freedom) *
                        std::sqrt(ratio.variance);
  change.interval = {std::exp(ratio.value - margin), std::exp(ratio.value + margin)};
  return change;
}

}  // namespace vecfuse::bench::track

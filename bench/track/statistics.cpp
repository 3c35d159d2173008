#include "bench/track/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace vecfuse::bench::track {
namespace {

double square(double x) { return x * x; }

/// Of the logarithms, without `cut` at each end.
Estimate trimmed_mean(std::vector<double> values, std::size_t cut) {
  for (double& value : values) value = std::log(value);
  std::ranges::sort(values);
  const std::size_t count = values.size();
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

double critical_t_of_whole(double chance, int freedom) {
  double low = 0;
  double high = std::numbers::pi / 2;
  for (int step = 0; step < 50; ++step) {
    const double middle = (low + high) / 2;
    (1 - chance_within(middle, freedom) > chance ? low : high) = middle;
  }
  return std::sqrt(freedom) * std::tan(low);
}

}  // namespace

Estimate trimmed_level(const std::vector<double>& times) { return trimmed_mean(times, times.size() / 5); }

Estimate level(const std::vector<double>& times) {
  constexpr std::size_t kEnoughToTrim = 8;
  return times.size() < kEnoughToTrim ? trimmed_mean(times, 0) : trimmed_level(times);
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
  constexpr double kNormalQuartile = 0.6745;
  for (double& deviation : deviations) deviation = std::abs(deviation);
  return median(deviations) / kNormalQuartile;
}

double critical_t(double chance, double freedom) {
  freedom = std::clamp(freedom, 1.0, 200.0);  // Past the cap t hardly changes.
  const double whole = std::floor(freedom);
  const double below = critical_t_of_whole(chance, static_cast<int>(whole));
  if (freedom == whole) return below;
  // The logarithm of t is nearly linear in 1 / freedom, and the line errs on the wide side.
  const double above = critical_t_of_whole(chance, static_cast<int>(whole) + 1);
  return below * std::pow(above / below, (whole + 1) * (1 - whole / freedom));
}

Change to_change(const Estimate& ratio, std::size_t tests) {
  Change change{std::exp(ratio.value)};
  if (ratio.freedom == 0) return change;
  const double margin = critical_t(kFamilyError / static_cast<double>(std::max<std::size_t>(tests, 1)), ratio.freedom) *
                        std::sqrt(ratio.variance);
  change.interval = {std::exp(ratio.value - margin), std::exp(ratio.value + margin)};
  return change;
}

}  // namespace vecfuse::bench::track

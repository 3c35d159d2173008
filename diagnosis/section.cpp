#include "diagnosis/section.hpp"

#include <array>
#include <numbers>

namespace vecfuse::api {

Section::Section(Origin& origin, std::size_t first, std::size_t count)
    : origin_(origin), first_(first), direction_(count, 1), centre_(count == 1 ? origin.x[first] : 0) {
  const auto start = std::span(origin.x).subspan(first, count);
  start_.assign(start.begin(), start.end());
  if (count == 1) return;
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): a check must give the same answer each time.
  for (std::size_t k = 0; k < count; ++k) direction_[k] = random_weight(random) * std::max(std::abs(start_[k]), 1.0);
}

double Section::slope_of(std::span<const double> gradient) const {
  return std::inner_product(direction_.begin(), direction_.end(), gradient.subspan(first_).begin(), 0.0);
}

// Over so short a span, fourth differences hold nothing else. They are to one side, since a jump is not rounding.
double Section::measure_noise(double step) {
  std::array<double, 16> values{};
  const double spacing = step / (100 * std::numbers::phi);
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = value_at(spacing * static_cast<double>(k + 1));
  std::size_t count = values.size();
  for (int order = 0; order < 4; ++order) {
    --count;
    for (std::size_t k = 0; k < count; ++k) values[k] = values[k + 1] - values[k];
  }
  double largest = 0;
  for (const double change : std::span(values).first(count))
    if (std::isfinite(change)) largest = std::max(largest, std::abs(change));
  return largest;
}

double Section::value_at(double offset) {
  const auto moved = std::span(origin_.x).subspan(first_);
  for (std::size_t k = 0; k < start_.size(); ++k) moved[k] = start_[k] + offset * direction_[k];
  const double value = origin_.objective.value(origin_.x);
  std::ranges::copy(start_, moved.begin());
  return value;
}

}  // namespace vecfuse::api

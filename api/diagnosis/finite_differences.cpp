#include "api/diagnosis/finite_differences.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <set>
#include <vector>

namespace vecfuse::api {
namespace {

/// A call's time goes by the longest size, and each position takes a few calls.
std::set<std::size_t> choose_positions(const Model& model, std::span<const double> gradient) {
  constexpr std::size_t kRowBudget = 100'000'000;
  std::size_t rows = std::max<std::size_t>(model.dimension(), 1);
  for (const auto& [name, size] : model.sizes()) rows = std::max(rows, size);
  const std::size_t budget = std::max<std::size_t>(kRowBudget / rows, 16);

  std::set<std::size_t> positions;
  for (const Variable& parameter : model.parameters()) {
    if (parameter.size == 0) continue;
    const std::size_t share = model.dimension() <= budget ? parameter.size : budget / model.parameters().size();
    const std::size_t count = std::min(share, parameter.size);
    for (std::size_t k = 0; k < count; ++k) positions.insert(parameter.offset + k * parameter.size / count);
    const auto slopes = gradient.subspan(parameter.offset, parameter.size);
    positions.insert(std::ranges::max_element(slopes, {}, [](double g) { return std::abs(g); }) - gradient.begin());
  }
  return positions;
}

/// The objective as a function of one parameter.
class Section {
 public:
  Section(Workspace& workspace, std::vector<double>& x, std::size_t position)
      : workspace_(workspace), x_(x), position_(position), centre_(x[position]) {}

  double centre() const { return centre_; }
  double width(double step) const { return (centre_ + step) - (centre_ - step); }
  double central_difference(double step) { return (value_at(step) - value_at(-step)) / width(step); }

  /// About ten times a value's typical rounding error, which goes by the terms that cancel in it and not by its size.
  /// Over so short a span, fourth differences hold nothing else. They are to one side, since a jump is not rounding.
  double measure_noise(double step) {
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

 private:
  double value_at(double offset) {
    x_[position_] = centre_ + offset;
    const double value = workspace_.value(x_);
    x_[position_] = centre_;
    return value;
  }

  Workspace& workspace_;
  std::vector<double>& x_;
  std::size_t position_;
  double centre_;
};

/// Richardson's, from central differences over a step and over half of it.
double extrapolate(double whole, double half) { return half + (half - whole) / 3; }

/// No one step suits every curvature, so others are tried until one agrees.
std::optional<SlopeComparison> compare(Section section, std::size_t position, double slope, double rounding) {
  const double scale = std::max(std::abs(section.centre()), 1.0);
  std::optional<SlopeComparison> best;
  bool is_settled = false;  // Whether halving the step leaves the best difference as it is.
  for (const double step :
       {1e-5 * scale, 1e-3 * scale, 1e-7 * scale, 1e-9 * scale, 1e-5 * std::abs(section.centre())}) {
    const auto allowed = [&](double noise) { return 1e-6 * std::abs(slope) + noise / section.width(step); };
    SlopeComparison trial{position, slope, section.central_difference(step), allowed(rounding)};
    if (!std::isfinite(trial.difference)) continue;
    if (!best && trial.severity() <= 1) return trial;

    const double half = section.central_difference(step / 2);
    if (!std::isfinite(half)) continue;
    // Where there is no curvature to see, extrapolating would only magnify the rounding.
    if (std::abs(half - trial.difference) > rounding / section.width(step))
      trial.difference = extrapolate(trial.difference, half);
    if (best && std::abs(trial.difference - slope) >= 0.5 * std::abs(best->difference - slope)) continue;
    if (trial.severity() > 1) trial.allowed = allowed(std::max(rounding, 4 * section.measure_noise(step)));
    // A short step is allowed much rounding, so coming closer within that is no evidence against a settled one.
    if (is_settled && std::abs(trial.difference - best->difference) <= trial.allowed) continue;
    best = trial;
    if (trial.severity() <= 1) break;
    is_settled = std::abs(extrapolate(half, section.central_difference(step / 4)) - trial.difference) <= trial.allowed;
  }
  return best;
}

}  // namespace

double SlopeComparison::severity() const { return std::abs(slope - difference) / allowed; }

SlopeCheck check_slopes(const Model& model, std::span<const double> x) {
  Workspace workspace(model);
  std::vector<double> gradient(x.size());
  const double value = workspace.gradient(x, gradient);
  const double rounding = 64 * std::numeric_limits<double>::epsilon() * std::max(std::abs(value), 1.0);

  SlopeCheck check;
  std::vector<double> moved(x.begin(), x.end());
  for (const std::size_t k : choose_positions(model, gradient)) {
    const auto best = compare(Section(workspace, moved, k), k, gradient[k], rounding);
    if (!best) continue;
    ++check.compared;
    if (!check.worst || best->severity() > check.worst->severity()) check.worst = best;
  }
  return check;
}

}  // namespace vecfuse::api

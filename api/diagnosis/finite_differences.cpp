#include "api/diagnosis/finite_differences.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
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
    const auto value_at = [&](double coordinate) {
      moved[k] = coordinate;
      return workspace.value(moved);
    };
    // No one step suits every curvature, so others are tried until one agrees.
    const double scale = std::max(std::abs(x[k]), 1.0);
    std::optional<SlopeComparison> best;
    for (const double step : {1e-5 * scale, 1e-3 * scale, 1e-7 * scale, 1e-9 * scale, 1e-5 * std::abs(x[k])}) {
      const double width = (x[k] + step) - (x[k] - step);
      const double difference = (value_at(x[k] + step) - value_at(x[k] - step)) / width;
      if (!std::isfinite(difference)) continue;
      const double error = std::abs(difference - gradient[k]);
      // A short step is allowed much rounding, so it must also come closer to count.
      if (!best || error < 0.5 * std::abs(best->difference - best->slope))
        best = {k, gradient[k], difference, 1e-6 * std::abs(gradient[k]) + rounding / width};
      if (best->severity() <= 1) break;
    }
    moved[k] = x[k];
    if (!best) continue;
    ++check.compared;
    if (!check.worst || best->severity() > check.worst->severity()) check.worst = best;
  }
  return check;
}

}  // namespace vecfuse::api

#include <algorithm>
#include <utility>
#include <vector>

#include "diagnosis/objective.hpp"

namespace vecfuse::api {
namespace {

/// The first position, and how many.
using Group = std::pair<std::size_t, std::size_t>;

/// A call's time goes by the longest size, and each group takes a few calls.
std::size_t affordable_groups(const Model& model) {
  constexpr std::size_t kRowBudget = 100'000'000;
  std::size_t rows = std::max<std::size_t>(model.dimension(), 1);
  for (const auto& [name, size] : model.sizes()) rows = std::max(rows, size);
  return std::max<std::size_t>(kRowBudget / rows, 16);
}

/// None spans two parameters, whose slopes may differ in scale.
std::vector<Group> divide(const Model& model, std::size_t budget) {
  std::vector<Group> groups;
  const std::size_t length = (model.dimension() + budget - 1) / budget;
  for (const Variable& parameter : model.parameters()) {
    for (std::size_t k = 0; k < parameter.size; k += length)
      groups.emplace_back(parameter.offset + k, std::min(length, parameter.size - k));
  }
  return groups;
}

/// A point, with the objective's value and magnitude there. `x` is moved for each call, and put back.
struct Origin {
  Objective& objective;
  std::vector<double> x;
  double value;
  double magnitude;
};

/// Along the axis of one element, or in a random direction through several.
numeric::SlopeVerdict test_group(Origin& origin, std::span<const double> gradient, std::size_t first,
                                 std::size_t count) {
  const auto moved = std::span(origin.x).subspan(first, count);
  const std::vector<double> start(moved.begin(), moved.end());
  std::vector<double> direction(count, 1);
  const auto value_at = [&](double offset) {
    for (std::size_t k = 0; k < count; ++k) moved[k] = start[k] + offset * direction[k];
    const double value = origin.objective.value(origin.x);
    std::ranges::copy(start, moved.begin());
    return value;
  };
  numeric::Section section{numeric::Section::Kind::Axis, value_at, origin.value, origin.magnitude, start.front()};
  if (count > 1) {
    section.kind = numeric::Section::Kind::Group;
    section.centre = 0;
    std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): a check must give the same answer each time.
    for (std::size_t k = 0; k < count; ++k)
      direction[k] = numeric::random_weight(random) * std::max(std::abs(start[k]), 1.0);
  }
  return numeric::test_slope(section, std::inner_product(direction.begin(), direction.end(), &gradient[first], 0.0));
}

}  // namespace

SlopeCheck check_slopes(const Model& model, std::span<const double> weights, std::span<const double> x) {
  Objective objective(model, weights);
  const std::vector<double> gradient = objective.gradient(x);
  const double value = objective.value(x);
  Origin origin{objective, {x.begin(), x.end()}, value, objective.magnitude()};

  const std::size_t budget = affordable_groups(model);
  std::size_t halvings_left = std::max<std::size_t>(budget / 8, 32);
  std::vector<Group> waiting = divide(model, budget);
  std::ranges::reverse(waiting);
  SlopeCheck check;
  while (!waiting.empty()) {
    const auto [first, count] = waiting.back();
    waiting.pop_back();
    const numeric::SlopeVerdict verdict = test_group(origin, gradient, first, count);
    const auto* comparison = std::get_if<numeric::SlopeComparison>(&verdict);
    if (comparison != nullptr && (count == 1 || comparison->severity() <= 1)) {
      check.compared += count;
      if (!check.worst || comparison->severity() > check.worst->severity()) check.worst = {*comparison, first, count};
    } else if (count > 1 && halvings_left > 0) {
      --halvings_left;
      waiting.insert(waiting.end(), {{first + count / 2, count - count / 2}, {first, count / 2}});
    } else {
      const std::string_view cause =
          count == 1 ? std::get<std::string_view>(verdict) : "too many elements need a difference of their own";
      if (!check.first_omission) check.first_omission = {first, cause};
      if (count > 1) break;  // The verdict can no longer be a pass, and such groups are slow.
    }
  }
  return check;
}

}  // namespace vecfuse::api

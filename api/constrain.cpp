#include "api/constrain.hpp"

#include <fmt/format.h>

#include <limits>

#include "stats/constraints.hpp"

namespace vecfuse::api {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Among the values of a parameter, for a position among its free numbers.
std::size_t by_rows(const Variable& free, std::size_t position) {
  return free.by_columns ? from_columns(free.shape, position) : position;
}

/// A bound that is left out is empty.
void unbound(const Variable& free, std::span<const double> values, std::span<const double> lower,
             std::span<const double> upper, std::span<double> x) {
  for (std::size_t k = 0; k < free.size; ++k) {
    const std::size_t at = by_rows(free, k);
    const double low = lower.empty() ? -kInfinity : lower[at];
    const double high = upper.empty() ? kInfinity : upper[at];
    const std::optional<double> number = stats::unconstrain(values[at], low, high);
    if (!number) {
      std::string range = fmt::format("strictly between {} and {}", low, high);
      if (lower.empty() || upper.empty())
        range = fmt::format("finite and {} {}", upper.empty() ? "above" : "below", upper.empty() ? low : high);
      throw data_error("parameter {} is {}, but must be {}", free.element_name(k), values[at], range);
    }
    x[k] = *number;
  }
}

void invert(Constraint::Kind kind, const Variable& declared, std::span<const double> values, std::span<double> x) {
  Variable batch = declared;
  batch.shape.resize(batch.shape.size() - stats::core_rank(kind));
  batch.is_scalar = batch.shape.empty();
  std::size_t count = 1;
  for (const std::size_t length : batch.shape) count *= length;
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t core = values.size() / count;
    const std::size_t free = x.size() / count;
    const std::string fault = stats::unconstrain(kind, values.subspan(k * core, core), x.subspan(k * free, free));
    if (!fault.empty())
      throw data_error("parameter {} is {}, so it {}", batch.element_name(k), stats::to_string(kind), fault);
  }
}

}  // namespace

void copy_by_rows(const ModelState& model, std::span<const double> x, std::span<double> values) {
  for (const Variable& free : model.parameters)
    for (std::size_t k = 0; k < free.size; ++k) values[free.offset + by_rows(free, k)] = x[free.offset + k];
}

void unconstrain(const ModelState& model, std::span<const double> values, std::span<double> x,
                 const std::function<std::vector<double>()>& find_bounds) {
  const array::Graph& graph = model.source().graph();
  std::vector<double> bounds;
  std::size_t next_bound = 0;
  for (std::size_t input = 0, parameter = 0; input < graph.inputs.size(); ++input) {
    if (!graph.inputs[input].varies()) continue;
    const Variable& free = model.parameters[parameter];
    const Variable& declared = model.constrained[parameter++];
    const std::span own_values = values.subspan(declared.offset, declared.size);
    const std::span own_x = x.subspan(free.offset, free.size);
    const auto found = graph.constraints.find(input);
    if (found == graph.constraints.end()) {
      for (std::size_t k = 0; k < free.size; ++k) own_x[k] = own_values[by_rows(free, k)];
      continue;
    }
    const array::Constrained& constraint = found->second;
    if (constraint.kind != Constraint::Kind::None) {
      invert(constraint.kind, declared, own_values, own_x);
      continue;
    }
    const auto varies = [&](const std::optional<array::NodeId>& bound) { return bound && graph[*bound].varies; };
    if (bounds.empty() || varies(constraint.lower) || varies(constraint.upper)) bounds = find_bounds();
    const auto take = [&](const std::optional<array::NodeId>& bound) {
      const std::size_t count = bound ? free.size : 0;
      return std::span(bounds).subspan(std::exchange(next_bound, next_bound + count), count);
    };
    const std::span lower = take(constraint.lower);
    unbound(free, own_values, lower, take(constraint.upper), own_x);
  }
}

}  // namespace vecfuse::api

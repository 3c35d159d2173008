#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "vecfuse/program.hpp"

// Stan's maps from free numbers to constrained values. Builder::param adds them to a graph, and these are their
// inverses, which run on plain numbers so that they can say what is wrong with a value.
namespace vecfuse::stats {

/// As text spells it.
std::string_view to_string(Constraint::Kind kind);
/// How many last axes it takes together.
std::size_t core_rank(Constraint::Kind kind);

/// Nothing unless the value is strictly between the bounds.
std::optional<double> unconstrain(double value, double lower, double upper);
/// For one vector or matrix. Gives what is wrong with the value, such as `must be increasing`, or an empty text.
std::string unconstrain(Constraint::Kind kind, std::span<const double> value, std::span<double> free);

/// Stan's allowance for the sum of a simplex, and its like.
inline constexpr double kConstraintTolerance = 1e-8;

}  // namespace vecfuse::stats

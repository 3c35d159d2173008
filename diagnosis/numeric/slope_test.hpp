#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <string_view>
#include <variant>

namespace vecfuse::numeric {

/// A function along a line through a point.
struct Section {
  enum class Kind {
    Axis,   ///< One argument moves, so a kink, a jump and the edge of a domain each have a verdict.
    Group,  ///< Several move, and the caller looks closer at whatever does not plainly agree.
    Line,   ///< Several move, and the caller cannot look closer. Only a smooth function gets a verdict.
  };

  Kind kind;
  std::function<double(double)> value_at;  ///< By the offset from the point.
  double value;                            ///< At the point.
  double magnitude;                        ///< What its rounding goes by.
  double centre = 0;                       ///< On an axis, the argument's value.
  double most_rounding = INFINITY;         ///< On a line, the caller's bound on that rounding.

  /// What steps are shares of.
  double scale() const { return std::max(std::abs(centre), 1.0); }
  double width(double step) const { return (centre + step) - (centre - step); }
  double central_difference(double step) const { return (value_at(step) - value_at(-step)) / width(step); }
  /// The step's sign chooses the side.
  double one_sided_difference(double step) const { return (value_at(step) - value) / ((centre + step) - centre); }
};

struct SlopeComparison {
  double slope;
  double difference;  ///< The finite difference that came closest.
  double allowed;     ///< Between the two.

  /// The share of what is allowed. Above 1 they differ.
  double severity() const { return slope == difference ? 0 : std::abs(slope - difference) / allowed; }
};

/// A comparison, or why no finite difference can tell whether the slope is right.
using SlopeVerdict = std::variant<SlopeComparison, std::string_view>;

/// Compares a slope with the section's finite differences.
SlopeVerdict test_slope(const Section& section, double slope);

}  // namespace vecfuse::numeric

#pragma once

#include <cmath>
#include <string_view>
#include <variant>

#include "diagnosis/section.hpp"

namespace vecfuse::api {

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
SlopeVerdict test_slope(Section& section, double slope);

}  // namespace vecfuse::api

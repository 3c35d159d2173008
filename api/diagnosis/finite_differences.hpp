#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "vecfuse/model.hpp"

namespace vecfuse::api {

struct SlopeComparison {
  std::size_t position;  ///< In the flat parameter vector.
  double slope;
  double difference;  ///< The finite difference that came closest.
  double allowed;     ///< Between the two.

  double severity() const;
};

struct SlopeCheck {
  std::size_t compared = 0;
  std::optional<SlopeComparison> worst;
};

/// The objective's gradient against central differences. Where it would take too long for all parameters, some of each
/// are compared. One that has no finite value on both sides is left out.
SlopeCheck check_slopes(const Model& model, std::span<const double> x);

}  // namespace vecfuse::api

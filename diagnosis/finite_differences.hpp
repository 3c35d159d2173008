#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "diagnosis/numeric/slope_test.hpp"
#include "vecfuse/model.hpp"

namespace vecfuse::api {

/// Positions are in the flat parameter vector.
struct SlopeCheck {
  struct Worst : numeric::SlopeComparison {
    std::size_t position;
    std::size_t count;  ///< Of the elements that moved together.
  };
  struct Omission {
    std::size_t position;
    std::string_view cause;
  };

  std::size_t compared = 0;
  std::optional<Worst> worst;
  std::optional<Omission> first_omission;
};

/// The gradient of the Objective with these weights against finite differences. Where one element at a time would take
/// too long, they move in groups, and a group that does not agree is halved until the element is found.
SlopeCheck check_slopes(const Model& model, std::span<const double> weights, std::span<const double> x);

}  // namespace vecfuse::api

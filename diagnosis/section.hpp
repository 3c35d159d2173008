#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "diagnosis/objective.hpp"

namespace vecfuse::api {

/// The objective along a line: the axis of one parameter, or a random direction through several in a row.
class Section {
 public:
  /// A point, with the objective's value and magnitude there. `x` is moved for each call, and put back.
  struct Origin {
    Objective& objective;
    std::vector<double> x;
    double value;
    double magnitude;
  };

  Section(Origin& origin, std::size_t first, std::size_t count);

  double slope_of(std::span<const double> gradient) const;

  bool is_axis() const { return start_.size() == 1; }
  /// The parameter's value, or 0 for several.
  double centre() const { return centre_; }
  /// What steps are shares of.
  double scale() const { return std::max(std::abs(centre_), 1.0); }
  double magnitude() const { return origin_.magnitude; }
  double width(double step) const { return (centre_ + step) - (centre_ - step); }

  double central_difference(double step) { return (value_at(step) - value_at(-step)) / width(step); }
  /// The step's sign chooses the side.
  double one_sided_difference(double step) { return (value_at(step) - origin_.value) / ((centre_ + step) - centre_); }

  /// About ten times a value's typical rounding error, which goes by the terms that cancel in it and not by its size.
  double measure_noise(double step);

 private:
  double value_at(double offset);

  Origin& origin_;
  std::size_t first_;
  std::vector<double> start_;
  std::vector<double> direction_;
  double centre_;
};

}  // namespace vecfuse::api

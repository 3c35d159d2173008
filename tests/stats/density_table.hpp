#pragma once

#include <string>
#include <vector>

#include "tests/stats/evaluate.hpp"
#include "tests/stats/real.hpp"

namespace vecfuse::test {

/// The values that an argument may take.
enum class Domain { Line, Positive, NonNegative, Scale, Rate, Unit, Count, Binary, Bound };

/// A point on the edge of the domain, where differences cannot give the slopes.
struct Boundary {
  Point at;
  double value;
  /// Empty where the value is not finite. A NaN entry is not checked.
  Point gradient{};
};

struct Density {
  std::string name;
  Expression expression;
  /// The textbook formula, which high precision makes exact.
  Formula formula;
  std::vector<Domain> domains;
  std::vector<Point> ordinary;
  std::vector<Point> extreme;
  std::vector<Boundary> boundaries;
};

const std::vector<Density>& densities();

/// The log density according to Boost.Math.
double boost_density(const std::string& name, const Point& at);

}  // namespace vecfuse::test

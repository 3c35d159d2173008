#pragma once

#include <string>
#include <utility>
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
  /// Empty where it is meaningless. A NaN entry is not checked.
  Point gradient{};
};

struct Density {
  bool is_tail() const { return name.ends_with("cdf"); }

  std::string name;
  Expression expression;
  /// The textbook formula, which high precision makes exact.
  Formula formula;
  std::vector<Domain> domains;
  std::vector<Point> ordinary;
  std::vector<Point> extreme;
  std::vector<Boundary> boundaries;
};

/// The densities, and then the rows of `distribution_functions`.
const std::vector<Density>& densities();
/// The `_lcdf` and the `_lccdf` of each family.
std::vector<Density> distribution_functions();

/// A function of several arguments as a function of a list.
template <class Result, class... Arguments>
auto spread(Result (*f)(Arguments...)) {
  return [f]<std::size_t... kPositions>(std::index_sequence<kPositions...>) {
    return [f](const auto& x) { return f(x[kPositions]...); };
  }(std::index_sequence_for<Arguments...>());
}

/// The log density according to Boost.Math.
double boost_density(const std::string& name, const Point& at);

}  // namespace vecfuse::test

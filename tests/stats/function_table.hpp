#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "tests/stats/evaluate.hpp"
#include "tests/stats/real.hpp"

namespace vecfuse::test {

/// Within this distance of the true value, a function with `Bound::UlpOrAbsolute` passes whatever its ULP.
inline constexpr double kAbsoluteBound = 1e-14;

enum class Bound { Ulp, UlpOrAbsolute };

struct Function {
  std::string name;
  std::size_t arity;
  Expression expression;
  Formula formula;
  double max_ulp;
  Bound bound;
  /// Draws from where the function is hard: its zeros, its overflows and its changes of method.
  std::function<Point(Draws&)> hard_point;
  /// Where slopes are checked: the middle and both tails.
  std::vector<Point> slope_points;
};

const std::vector<Function>& functions();

/// Every combination of zeros, infinities, NaN, the ends of the range and a few plain numbers.
std::vector<Point> special_points(const Function& function);
/// Draws in turn from all of the doubles, from moderate ones and from the function's hard points.
std::vector<Point> random_points(const Function& function, std::size_t count);

}  // namespace vecfuse::test

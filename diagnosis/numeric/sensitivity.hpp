#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <span>
#include <vector>

namespace vecfuse::numeric {

/// Of either sign, and from 0.5 to 1 in size, so that no term is lost and errors seldom cancel.
inline double random_weight(std::minstd_rand& random) {
  const double share = static_cast<double>(random() % 2001) / 1000 - 1;
  return std::copysign(0.5 + 0.5 * std::abs(share), share);
}

inline double largest_finite(std::span<const double> numbers) {
  double largest = 0;
  for (const double number : numbers) largest = std::isfinite(number) ? std::max(largest, std::abs(number)) : largest;
  return largest;
}

using Results = std::vector<std::vector<double>>;

/// A move of each argument that is large enough to change how every intermediate is rounded.
struct Nudge {
  double share;
  double least_size;  ///< A smaller argument moves as if it were this large.
};

inline constexpr Nudge kDoubleNudge{1e-11, 1e-3};

/// Rounding errors grow with cancellation, which no fixed tolerance suits. So this raises each of `tolerances` to a
/// multiple of how far its result moves when `x` is nudged.
Results widen_by_nudging(Results tolerances, const std::function<Results(std::span<const double>)>& function,
                         std::span<const double> x, Nudge nudge);

/// Raises each of `tolerances` to a multiple of the error of an approximation, such as an adaptive solver's result.
void widen_by_error(Results& tolerances, const Results& approximate, const Results& accurate);

}  // namespace vecfuse::numeric

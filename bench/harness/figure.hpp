#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>

namespace vecfuse::bench {

/// From this share of a power of ten up, three digits round to that power.
constexpr double kRoundsUp = 0.9995;

/// At least three significant digits, and never an exponent.
inline std::string figure(double number) {
  const double decimals = number > 0 ? std::clamp(2 - std::floor(std::log10(number / kRoundsUp)), 0.0, 6.0) : 0;
  return fmt::format("{:.{}f}", number, static_cast<int>(decimals));
}

}  // namespace vecfuse::bench

#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>

namespace vecfuse::bench {

/// Seeded draws. The standard fixes its engines' output but not its distributions', so those are written here.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  /// In [low, high).
  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * (static_cast<double>(engine_() >> 11) * 0x1p-53);
  }

  bool chance(double probability) { return uniform() < probability; }

  /// Between 0.5 and 1 in size, so never negligible, with either sign.
  double signed_unit() {
    const double draw = uniform(-0.5, 0.5);
    return draw + std::copysign(0.5, draw);
  }

  double normal(double mean = 0, double deviation = 1) {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return mean + deviation * radius * std::cos(2 * std::numbers::pi * uniform());
  }

  /// Takes time in proportion to the rate.
  int poisson(double rate) {
    int arrivals = 0;
    for (double time = 0; (time -= std::log(1 - uniform())) < rate;) ++arrivals;
    return arrivals;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace vecfuse::bench

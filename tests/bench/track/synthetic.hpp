#pragma once

#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "bench/harness/random.hpp"
#include "bench/track/record.hpp"

// Seeded times, as a noisy machine would give them.
namespace vecfuse::bench::track {

using Factors = std::map<std::string, double>;

inline std::string row_of(const std::string& strategy) { return "chain/value/" + strategy + "/n:919/ops:7"; }

/// Log-normal, and one in twenty is half as long again.
inline double noisy(Random& random, double time, double noise) {
  return time * std::exp(random.normal(0, noise)) * (random.chance(0.05) ? 1.5 : 1);
}

inline std::vector<double> draw(Random& random, std::size_t count, double time, double noise) {
  std::vector<double> samples(count);
  for (double& sample : samples) sample = noisy(random, time, noise);
  return samples;
}

/// A row for each strategy, of so many microseconds.
inline Record stored(Random& random, const Factors& times, double noise = 0.02) {
  Record record;
  for (const auto& [strategy, time] : times)
    record.rows.push_back({row_of(strategy), draw(random, 20, time * 1e-6, noise)});
  return record;
}

}  // namespace vecfuse::bench::track

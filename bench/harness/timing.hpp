#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "bench/harness/benchmark.hpp"

namespace vecfuse::bench {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Where a time or a ratio may lie.
struct Interval {
  double low;
  double high;
};

/// Microseconds per call, one sample a round.
struct Timing {
  std::vector<double> samples;
  std::vector<double> cpu_samples;
  // By a device's own clock. Empty for a row on the host, and on a device without a clock.
  std::vector<double> kernel_samples{};
  std::vector<double> transfer_samples{};
  std::int64_t calls = 0;  ///< Over all the samples.
  /// All the work is on the timing thread, so wall time beyond its CPU time is time that other processes took.
  bool is_on_one_thread = false;

  /// Of the median on a quiet machine, at 95%.
  Interval range() const;
  /// Whether the median is known well enough to take ratios of.
  bool is_steady() const;
};

/// Called before each round, with its number from 1 and the number of rounds.
using RoundObserver = std::function<void(std::size_t, std::size_t)>;

/// Times the implementations in rounds, each in an order of its own, so that a noisy moment touches all of them alike.
/// `seconds` is for each implementation. If other processes keep interrupting, it starts again with shorter samples.
std::vector<Timing> time_rounds(const std::vector<Implementation>& implementations, Inputs& inputs, double seconds,
                                const RoundObserver& observer);

/// Interpolates between neighbours. There is at least one sample.
double quantile(std::vector<double> samples, double fraction);

inline double median(const std::vector<double>& samples) { return quantile(samples, 0.5); }

/// The interquartile range over the median.
inline double spread(const std::vector<double>& samples) {
  return (quantile(samples, 0.75) - quantile(samples, 0.25)) / median(samples);
}

}  // namespace vecfuse::bench

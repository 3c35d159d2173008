#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include "vecfuse/recurrences.hpp"

namespace vecfuse::kernels {

/// The pair of orders 5 and 4 of Dormand and Prince (1980). `rate(t, y, dy)` is the right-hand side. Steps end exactly
/// at the times that are asked for, so those are under error control, and the rate may jump there.
template <class Rate>
class DormandPrince {
 public:
  enum class Outcome : std::uint8_t { Solved, RateNotFinite, StepTooSmall, TooManySteps };

  static constexpr std::size_t kStages = 7;
  static constexpr std::size_t scratch_length(std::size_t count) { return (kStages + 2) * count; }

  DormandPrince(Rate rate, const OdeOptions& options, double time, const double* state, std::size_t count,
                double* scratch)
      : rate_(std::move(rate)),
        options_(options),
        count_(count),
        time_(time),
        state_(scratch),
        trial_(scratch + count) {
    for (std::size_t k = 0; k < kStages; ++k) rates_[k] = scratch + (k + 2) * count;
    std::copy_n(state, count, state_);
  }

  double time() const { return time_; }
  const double* state() const { return state_; }

  /// To a time that is not before the present one.
  Outcome advance(double end) {
    if (step_ == 0 && time_ < end && !start(end)) return Outcome::RateNotFinite;
    bool was_rejected = false;
    for (std::int64_t steps = 0; time_ < end; ++steps) {
      if (steps == options_.max_steps) return Outcome::TooManySteps;
      // Two equal steps are more accurate than a long one and a sliver.
      const double left = end - time_;
      const bool arrives = step_ >= left;
      const double step = arrives ? left : std::min(step_, left / 2);
      const double next = arrives ? end : time_ + step;
      if (next == time_) return Outcome::StepTooSmall;
      const double error = try_step(next - time_);
      const double proposed = step * growth(error, was_rejected);
      was_rejected = !(error <= 1);
      // A step that the end has cut short says little of how long the next may be.
      step_ = !was_rejected && step < step_ && proposed > step ? std::max(step_, proposed) : proposed;
      if (was_rejected) continue;
      time_ = next;
      std::swap(state_, trial_);
      std::swap(rates_.front(), rates_.back());
    }
    return Outcome::Solved;
  }

 private:
  static constexpr std::array<double, kStages> kNodes{0, 1.0 / 5, 3.0 / 10, 4.0 / 5, 8.0 / 9, 1, 1};
  /// The last row gives the result, so the last stage is the next step's first.
  static constexpr std::array<std::array<double, kStages>, kStages> kWeights{{
      {},
      {1.0 / 5},
      {3.0 / 40, 9.0 / 40},
      {44.0 / 45, -56.0 / 15, 32.0 / 9},
      {19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729},
      {9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656},
      {35.0 / 384, 0, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84},
  }};
  static constexpr std::array<double, kStages> kErrorWeights{71.0 / 57600,      0,          -71.0 / 16695, 71.0 / 1920,
                                                             -17253.0 / 339200, 22.0 / 525, -1.0 / 40};

  /// To within 7%, since the bits of a double are nearly its logarithm. The next step waits for this.
  static double inverse_fifth_root(double x) {
    constexpr auto kOne = std::bit_cast<std::int64_t>(1.0);
    return std::bit_cast<double>(kOne - (std::bit_cast<std::int64_t>(x) - kOne) / 5);
  }

  static double growth(double error, bool was_rejected) {
    constexpr double kLeast = 0.2;
    if (std::isnan(error)) return kLeast;
    return std::clamp(0.87 * inverse_fifth_root(error), kLeast, was_rejected ? 1.0 : 5.0);
  }

  double tolerance(double size) const { return options_.atol + options_.rtol * size; }

  /// The first step moves the state by about a hundredth.
  bool start(double end) {
    rate_(time_, state_, rates_[0]);
    double size = 1;
    double speed = 0;
    for (std::size_t i = 0; i < count_; ++i) {
      if (!std::isfinite(rates_[0][i]) || !std::isfinite(state_[i])) return false;
      size = std::max(size, std::abs(state_[i]) / tolerance(std::abs(state_[i])));
      speed = std::max(speed, std::abs(rates_[0][i]) / tolerance(std::abs(state_[i])));
    }
    step_ = std::clamp(0.01 * size / speed, 1e-6 * (end - time_), 0.01 * (end - time_));
    // The time must move, however far it is from 0.
    step_ = std::max(step_, 16 * (std::nextafter(time_, end) - time_));
    return true;
  }

  template <std::size_t kTerms>
  double combine(const std::array<double, kStages>& weights, const std::array<double*, kStages>& rates,
                 std::size_t i) const {
    double total = weights[0] * rates[0][i];
    for (std::size_t k = 1; k < kTerms; ++k) total += weights[k] * rates[k][i];
    return total;
  }

  template <std::size_t kStage>
  void run_stage(double step) {
    const std::array<double*, kStages> rates = rates_;
    const double* state = state_;
    double* __restrict trial = trial_;
    for (std::size_t i = 0; i < count_; ++i) trial[i] = state[i] + step * combine<kStage>(kWeights[kStage], rates, i);
    rate_(time_ + kNodes[kStage] * step, trial_, rates[kStage]);
  }

  /// Gives the largest error over its tolerance, or NaN.
  double try_step(double step) {
    [&]<std::size_t... k>(std::index_sequence<k...>) {
      (run_stage<k + 1>(step), ...);
    }(std::make_index_sequence<kStages - 1>());
    double largest = 0;
    double zero_if_finite = 0;
    for (std::size_t i = 0; i < count_; ++i) {
      const double error = std::abs(step * combine<kStages>(kErrorWeights, rates_, i));
      largest = std::max(largest, error / tolerance(std::max(std::abs(state_[i]), std::abs(trial_[i]))));
      zero_if_finite += 0 * (error + trial_[i]);
    }
    return largest + zero_if_finite;
  }

  Rate rate_;
  const OdeOptions& options_;
  std::size_t count_;
  double time_;
  double step_ = 0;  ///< 0 before the first.
  double* state_;
  double* trial_;
  std::array<double*, kStages> rates_{};
};

}  // namespace vecfuse::kernels

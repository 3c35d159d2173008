#include <array>

#include "ir/math/special_series.hpp"
#include "stats/density_terms.hpp"

namespace vecfuse::stats {
namespace {

using ir::special::kHalfLogTwoPi;
using ir::special::paired_polynomial;

/// A series that starts from 1, by the ratio of each coefficient to the one before.
template <std::size_t N>
constexpr std::array<double, N> series_by(auto ratio) {
  std::array<double, N> series{1};
  for (std::size_t k = 1; k < N; ++k) series[k] = series[k - 1] * ratio(static_cast<double>(k));
  return series;
}

template <std::size_t N>
constexpr std::array<double, N - 1> differentiated(const std::array<double, N>& series) {
  std::array<double, N - 1> slopes{};
  for (std::size_t k = 1; k < N; ++k) slopes[k - 1] = static_cast<double>(k) * series[k];
  return slopes;
}

/// log(I0(x)) - x, for the modified Bessel function I0. No series here has terms of both signs.
Value log_scaled_bessel(const Positive& x) {
  constexpr double kAsymptoticFrom = 18;
  // The power series is in (x / 18)^2, so that its coefficients are in range for a float too.
  static constexpr auto kPower =
      series_by<34>([](double k) { return kAsymptoticFrom * kAsymptoticFrom / (4 * k * k); });
  // In 1 / x. It sums to I0(x) exp(-x) sqrt(2 pi x).
  static constexpr auto kAsymptotic = series_by<26>([](double k) { return (2 * k - 1) * (2 * k - 1) / (8 * k); });

  const Value is_small = x.value < kAsymptoticFrom;
  const Value s = x.value * (1 / kAsymptoticFrom);
  const Value t = 1 / x.value;
  const Value total = select(is_small, paired_polynomial(kPower, s * s), paired_polynomial(kAsymptotic, t));
  const Value total_slope = select(is_small, 2 / kAsymptoticFrom * s * paired_polynomial(differentiated(kPower), s * s),
                                   -(t * t) * paired_polynomial(differentiated(kAsymptotic), t));
  return with_partials(log(total), {{x.value, total_slope / total}}) -
         select(is_small, x.value, kHalfLogTwoPi + 0.5 * x.log);
}

}  // namespace

// kappa cos(y - mu) and log(I0(kappa)) each give up the term kappa, which would cancel.
Value von_mises_lpdf(Value y, Value mu, Value kappa) {
  const Value in_support = abs(y) < kInfinity;
  const Positive concentration(kappa);
  const Value sine = sin(0.5 * (clamp_to_support(in_support, y, 0) - mu));
  const Value core = concentration.is_link ? guarded_mul(kappa, sine * sine) : kappa * (sine * sine);
  return density(
      -2 * core, support_term(in_support, y),
      validity_term(concentration.is_valid_or_zero()) - 2 * kHalfLogTwoPi - log_scaled_bessel(concentration));
}

}  // namespace vecfuse::stats

#include "stats/cdf/tails.hpp"

#include <array>

#include "ir/math/special_series.hpp"
#include "stats/incomplete.hpp"

namespace vecfuse::stats {
namespace {

/// For a large phi, the chain rule would reach a slope in phi of order 1 / phi^2 from terms of order 1 / phi. There
/// phi is held still, and x moves instead at the velocity v that changes the tail as phi would.
///
/// For the density f of x, v solves (v f)' = df / dphi. As a power series in x / phi, that gives each coefficient from
/// the next, and an error in the last one dies away.
Value log_odds_of(Value b, Value phi, Value x, Value log_x, Value is_large) {
  constexpr int kTerms = 16;
  const Value w = x / phi;
  Value coefficient = 0;
  Value series = 0;
  Value series_slope = 0;
  for (int j = kTerms; j > 0; --j) {
    const Value next = (j + b) * coefficient;
    coefficient =
        j > 1 ? (next + phi * ((j % 2 == 0 ? 1.0 : -1.0) / (j * (j - 1)))) / (phi + (1 - j)) : (next - b) / (phi + b);
    series_slope = series_slope * w + series;
    series = series * w + coefficient;
  }
  // The velocity of log(x), and its slope in log(x). The second derivatives are those of the flow along it.
  const Value velocity = series / phi;
  const Value shear = series_slope * w / phi;
  const Value moved = with_partials(log_x - log(phi), {{log_x, ir::with_partial(1, phi, shear)},
                                                       {phi, ir::with_partial(velocity, phi, velocity * shear)}});
  return select(is_large, moved, log_x - log(phi));
}

}  // namespace

Value with_limits(Tail tail, Value core, Value y, Value is_inside, Value is_above) {
  const Value limit = tail == Tail::Lower ? select(is_above, 0, -kInfinity) : select(is_above, -kInfinity, 0);
  return select(deciding(is_inside), core, limit + validity_term(y <= kInfinity));
}

Value constant_at_infinity(Value z) { return select(abs(z) == kInfinity, stop_gradient(z), z); }

Value log_event(Value hazard, Value log_hazard) {
  constexpr double kCertain = 800;
  static constexpr std::array kLoss{1.0 / 2, -1.0 / 12, 0.0, 1.0 / 720};
  const Value h = select(hazard > kCertain, kCertain, hazard);
  const Value is_tiny = h < 1e-30;
  const Value survival = ir::apply(ir::Op::ExpNonPositive, -h);
  const Value chance = -growth_of(-h, survival);
  const Value slope = select(is_tiny, 1, h * survival / chance);
  const Value loss = select(h < 1.0 / 64, ir::special::polynomial(kLoss, h), (1 - slope) / h);
  return with_partials(select(is_tiny, log_hazard, log_with_excess(chance, -survival)),
                       {{log_hazard, with_partials(slope, {{h, slope * (loss - 1)}})}});
}

Value log_gamma_tail(Tail tail, Value shape, Value x, Value log_x) {
  return tail == Tail::Lower ? log_gamma_p(shape, x, log_x) : log_gamma_q(shape, x, log_x);
}

Value log_beta_tail(Tail tail, Value a, Value b, const Chance& x, Value rest) {
  return tail == Tail::Lower ? log_beta_i(a, b, x.p, rest, x.log_p, x.log_q)
                             : log_beta_i(b, a, rest, x.p, x.log_q, x.log_p);
}

Value log_beta_prime_tail(Tail tail, Value b, Value phi, Value x, Value log_x) {
  const Value is_large = 8 * select(x < b, b, x) + 50 < phi;
  const Value log_odds = log_odds_of(b, phi, x, log_x, is_large);
  const Value shape = select(is_large, stop_gradient(phi), phi);
  const Value p = 1 / (1 + phi / x);
  const Value q = 1 / (1 + x / phi);
  // The logarithms count only by their difference.
  return tail == Tail::Lower ? log_beta_i(b, shape, p, q, log_odds, 0) : log_beta_i(shape, b, q, p, 0, log_odds);
}

}  // namespace vecfuse::stats

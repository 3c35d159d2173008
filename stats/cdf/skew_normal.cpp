// The skew normal distribution function is Phi(z) - 2 T(z, alpha), with Owen's T. That difference cancels in the short
// tail, so everything here comes from the short tail itself. For h = |z|, a = |alpha| and k = a h it is
//
//   W = exp(-(h^2 + k^2) / 2) V / pi,  where V is the integral of exp((k^2 - h^2 x^2) / 2) / (1 + x^2) over x > a.
//
// The long tail is 2 Phi(-h) - W, of which W takes at most half.

#include <array>
#include <numbers>
#include <utility>

#include "stats/cdf/tails.hpp"

namespace vecfuse::stats {
namespace {

using std::numbers::inv_pi;
using std::numbers::pi;
using std::numbers::sqrt2;

/// From this k up, the quadrature is right to 1e-15. Below it, the difference with T loses at most two digits.
constexpr double kQuadratureFrom = 2.5;

/// V by Gauss-Laguerre quadrature in s = (h^2 x^2 - k^2) / 2.
Value short_tail_by_quadrature(Value h, Value k) {
  // The nodes and weights of the rule of 36 points, without the weights below 1e-16.
  static constexpr std::array<std::pair<double, double>, 22> kRule{
      {{0.039613206408602414, 0.09772074843126671},  {0.2088002856543508, 0.19221751311006713},
       {0.5135107755351902, 0.22300334469787642},    {0.9543811530791434, 0.19607084692947027},
       {1.5322492253938294, 0.13972138965259445},    {2.248215817854408, 0.08293386566455138},
       {3.103661490498022, 0.0415504620590672},      {4.100262545699011, 0.017691908088602572},
       {5.2400101087546735, 0.006424205254348868},   {6.525233330467675, 0.0019920097555308036},
       {7.958627508998762, 0.0005274125390015154},   {9.543288035278497, 0.00011909282938083885},
       {11.282751286662647, 2.288738819700491e-05},  {13.181043900248715, 3.7327718559926122e-06},
       {15.24274226656033, 5.147593556930959e-07},   {17.47304463141492, 5.975678522639915e-08},
       {19.87785893307996, 5.808893359619392e-09},   {22.463910514391124, 4.699410135049937e-10},
       {25.238875257302325, 3.1413614203958664e-11}, {28.211545676882317, 1.720657768791894e-12},
       {31.392040374214915, 7.648272252595856e-14},  {34.79207144800398, 2.7278333315571666e-15}}};
  Value total = 0;
  for (const auto& [node, weight] : kRule) {
    const Value square = k * k + 2 * node;
    total = total + weight * (h / (h * h + square)) / sqrt(square);
  }
  return total;
}

/// The integral of exp(lambda (1 - t^2)) / (1 + c^2 t^2) over 0 < t < 1, for c <= 1 and lambda up to 3.2. With the
/// exponential as a series, the integrals of its terms follow from each other downwards, and nothing is subtracted.
Value owen_integral(Value c, Value lambda) {
  constexpr std::size_t kStart = 44;
  constexpr std::size_t kTerms = 27;
  // The integrals of (1 - t^2)^j, and 1 / j!.
  static constexpr auto kTables = [] {
    std::array<std::pair<double, double>, kStart + 1> tables{{{1, 1}}};
    for (std::size_t j = 1; j <= kStart; ++j) {
      const auto n = static_cast<double>(j);
      tables[j] = {tables[j - 1].first * 2 * n / (2 * n + 1), tables[j - 1].second / n};
    }
    return tables;
  }();
  const Value spread = 1 + c * c;
  const Value share = c * c / spread;
  Value integral = kTables[kStart].first * spread / (1 + c * c * (1.0 / (2 * kStart + 3)));
  Value total = 0;
  for (std::size_t j = kStart; j-- > 0;) {
    integral = kTables[j].first + share * integral;
    if (j < kTerms) total = total * lambda + kTables[j].second * integral;
  }
  return total / spread;
}

/// exp(-x^2 / 2), and 2 Phi(-x) over that.
struct NormalTail {
  explicit NormalTail(Value x)
      : half_square(0.5 * (x * x)), bell(ir::apply(ir::Op::ExpNonPositive, -half_square)), scaled(erfcx(x / sqrt2)) {}

  Value half_square;
  Value bell;
  Value scaled;
};

Value standard_lcdf(Value z, Value alpha) {
  // Unlike abs, these have a slope at 0.
  const Value is_right = z > 0;
  const Value is_negative = alpha < 0;
  const Value h = select(is_right, z, -z);
  const Value a = select(is_negative, -alpha, alpha);
  const Value k = a * h;
  const NormalTail of_h(h);
  const NormalTail of_k(k);
  const Value middle = erf(h / sqrt2);

  // For a > 1, Owen's identity exchanges h and k and takes T at 1 / a.
  const Value is_steep = a > 1;
  const Value c = select(is_steep, 1 / a, a);
  const Value owen = c * owen_integral(c, select(is_steep, of_h.half_square, of_k.half_square));
  const Value normal =
      pi / 2 * select(is_steep, of_k.scaled * middle, of_h.scaled) / select(is_steep, of_h.bell, of_k.bell);
  const Value v = inv_pi * select(k < kQuadratureFrom, select(is_steep, owen - normal, normal - owen),
                                  short_tail_by_quadrature(h, k));

  const Value short_tail = of_h.bell * of_k.bell * v;
  const Value scaled_long_tail = of_h.scaled - of_k.bell * v;
  const Value rest = select(is_right, select(is_negative, short_tail, of_h.bell * scaled_long_tail),
                            select(is_negative, middle + short_tail, 1 - short_tail));
  // On the left, the probability and its slopes all leave out the factor exp(-shift).
  const Value is_short = !is_right && !is_negative;
  const Value shift = select(is_right, 0, of_h.half_square + select(is_negative, 0, of_k.half_square));
  const Value scaled = select(is_right, select(is_negative, 1 - short_tail, middle + short_tail),
                              select(is_negative, scaled_long_tail, v));
  const Value value = log_with_excess(scaled, -rest) - select(abs(rest) < 0.5, 0, shift);

  const Value factor = select(is_right, of_h.bell, 1) / scaled;
  const Value k_bell = select(is_short, 1, of_k.bell);
  const Value k_tail = 0.5 * of_k.scaled * k_bell;
  const Value tilt = select(is_right == is_negative, k_tail, 1 - k_tail);
  const Value lean = select(is_steep, c, 1);
  return with_partials(value, {{z, sqrt2 * std::numbers::inv_sqrtpi * factor * tilt},
                               {alpha, -inv_pi * (factor * lean) * k_bell * (lean / (1 + c * c))}});
}

}  // namespace

Value skew_normal_lcdf(Value y, Value mu, Value sigma, Value alpha) {
  // Outside these the result rounds to -inf or 0.
  constexpr double kImpossible = -1.9e154;
  constexpr double kCertain = 40;
  const Value z = (y - mu) / sigma;
  return add_term(with_limits(Tail::Lower, standard_lcdf(z, alpha), z, z > kImpossible && z < kCertain, z > 0),
                  validity_term(sigma > 0 && abs(alpha) < kInfinity));
}

Value skew_normal_lccdf(Value y, Value mu, Value sigma, Value alpha) { return skew_normal_lcdf(mu, y, sigma, -alpha); }

}  // namespace vecfuse::stats

#include "tests/stats/real.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace vecfuse::test {
namespace {

template <class Function, class... Operands>
Real call(Function function, const Operands&... operands) {
  Real result;
  function(result.get(), operands.get()..., MPFR_RNDN);
  return result;
}

Formula central_difference(Formula f, std::size_t argument, double relative_step, double scale) {
  const Real step = Real(scale == 0 ? 1 : scale) * relative_step;
  return [f = std::move(f), argument, step](std::vector<Real> at) {
    const Real centre = at[argument];
    at[argument] = centre + step;
    const Real above = f(at);
    at[argument] = centre - step;
    return (above - f(at)) / (2 * step);
  };
}

}  // namespace

Real::Real(double x) { mpfr_init_set_d(value_, x, MPFR_RNDN); }
Real::Real(const Real& other) : Real() { *this = other; }
Real& Real::operator=(const Real& other) {
  if (this != &other) mpfr_set(value_, other.value_, MPFR_RNDN);
  return *this;
}
Real::~Real() { mpfr_clear(value_); }
Real::operator double() const { return mpfr_get_d(value_, MPFR_RNDN); }

void Real::use_bits(long bits) {
  mpfr_set_default_prec(bits);
  mpfr_set_emin(mpfr_get_emin_min());
  mpfr_set_emax(mpfr_get_emax_max());
}

Real operator-(const Real& x) { return call(mpfr_neg, x); }
Real operator+(const Real& a, const Real& b) { return call(mpfr_add, a, b); }
Real operator-(const Real& a, const Real& b) { return call(mpfr_sub, a, b); }
Real operator*(const Real& a, const Real& b) { return call(mpfr_mul, a, b); }
Real operator/(const Real& a, const Real& b) { return call(mpfr_div, a, b); }
bool operator<(const Real& a, const Real& b) { return mpfr_less_p(a.get(), b.get()) != 0; }
bool operator==(const Real& a, const Real& b) { return mpfr_equal_p(a.get(), b.get()) != 0; }

Real pi() { return call(mpfr_const_pi); }
Real abs(const Real& x) { return call(mpfr_abs, x); }
Real sqrt(const Real& x) { return call(mpfr_sqrt, x); }
Real exp(const Real& x) { return call(mpfr_exp, x); }
Real expm1(const Real& x) { return call(mpfr_expm1, x); }
Real log(const Real& x) { return call(mpfr_log, x); }
Real log1p(const Real& x) { return call(mpfr_log1p, x); }
Real sin(const Real& x) { return call(mpfr_sin, x); }
Real cos(const Real& x) { return call(mpfr_cos, x); }
Real tan(const Real& x) { return call(mpfr_tan, x); }
Real atan(const Real& x) { return call(mpfr_atan, x); }
Real tanh(const Real& x) { return call(mpfr_tanh, x); }
Real log2(const Real& x) { return call(mpfr_log2, x); }
Real log10(const Real& x) { return call(mpfr_log10, x); }
Real asin(const Real& x) { return call(mpfr_asin, x); }
Real acos(const Real& x) { return call(mpfr_acos, x); }
Real asinh(const Real& x) { return call(mpfr_asinh, x); }
Real acosh(const Real& x) { return call(mpfr_acosh, x); }
Real atanh(const Real& x) { return call(mpfr_atanh, x); }
Real atan2(const Real& y, const Real& x) { return call(mpfr_atan2, y, x); }
Real floor(const Real& x) { return call(mpfr_rint_floor, x); }
Real ndtr(const Real& x) { return erfc(-x / sqrt(Real(2))) / 2; }
Real erf(const Real& x) { return call(mpfr_erf, x); }
Real erfc(const Real& x) { return call(mpfr_erfc, x); }
Real digamma(const Real& x) { return call(mpfr_digamma, x); }
Real pow(const Real& base, const Real& exponent) { return call(mpfr_pow, base, exponent); }

Real lgamma(const Real& x) {
  Real result;
  int sign = 0;
  mpfr_lgamma(result.get(), &sign, x.get(), MPFR_RNDN);
  return result;
}

Real logistic(const Real& x) { return 1 / (1 + exp(-x)); }
Real softplus(const Real& x) { return logaddexp(x, 0); }
Real logit(const Real& x) { return log(x / (1 - x)); }
Real log1mexp(const Real& x) { return x < -1 ? log1p(-exp(x)) : log(-expm1(x)); }

Real logaddexp(const Real& a, const Real& b) {
  if (a == b) return a + log(Real(2));
  return (a < b ? b : a) + log1p(exp(-abs(a - b)));
}

Real xlogy(const Real& x, const Real& y) { return x == 0 ? 0 : x * log(y); }

Real lbeta(const Real& a, const Real& b) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (a < 0 || b < 0 || !(a + b == a + b)) return std::numeric_limits<double>::quiet_NaN();
  if (a == 0 || b == 0) return kInfinity;
  if (a + b == kInfinity) return -kInfinity;
  // The terms cancel by about as many bits as the larger argument has before its point.
  const long bits = mpfr_get_default_prec();
  Real::use_bits(bits + std::max<long>(0, mpfr_get_exp((a + b).get())));
  const Real result = lgamma(a) + lgamma(b) - lgamma(a + b);
  Real::use_bits(bits);
  return result;
}

Real derivative(const Formula& f, const std::vector<double>& at, const std::vector<std::size_t>& arguments) {
  const auto with_step = [&](double step) {
    Formula quotient = f;
    for (const std::size_t argument : arguments) quotient = central_difference(quotient, argument, step, at[argument]);
    return quotient({at.begin(), at.end()});
  };
  const Real estimate = with_step(0x1p-100);
  // A true zero shows as a tiny number that changes with the step.
  const bool is_noise = abs(estimate) < 1e-20 && !(abs(with_step(0x1.3p-97) - estimate) < 1e-6 * abs(estimate));
  return is_noise ? 0 : estimate;
}

void use_bits_for_derivatives(const std::vector<double>& at) {
  int spread = 0;
  for (const double x : at) {
    if (x != 0) spread = std::max(spread, std::abs(std::ilogb(x)));
    // Enough for exp(-2 x) and exp(-x^2) beside 1, as long as a double can hold them.
    if (std::abs(x) < 750) spread = std::max(spread, static_cast<int>(1.5 * std::abs(x)));
    if (std::abs(x) < 28) spread = std::max(spread, static_cast<int>(0.75 * x * x));
  }
  Real::use_bits(400 + 2 * spread);
}

double ulp_error(double computed, const Real& exact) {
  using Limits = std::numeric_limits<double>;
  const auto rounded = static_cast<double>(exact);
  if (!std::isfinite(rounded) || !std::isfinite(computed))
    return computed == rounded || (std::isnan(computed) && std::isnan(rounded)) ? 0 : Limits::infinity();
  const int exponent = std::ilogb(std::max(std::abs(rounded), Limits::min()));
  return static_cast<double>(abs(computed - exact) / std::ldexp(Limits::epsilon(), exponent));
}

}  // namespace vecfuse::test

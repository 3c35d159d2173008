#pragma once

#include <mpfr.h>

#include <cstddef>
#include <functional>
#include <vector>

// Reference arithmetic: the few operators on MPFR that the tests need. Boost.Multiprecision has them too, but would
// add more to the build than all of these tests together.
namespace vecfuse::test {

class Real {
 public:
  Real(double x = 0);
  Real(const Real& other);
  Real& operator=(const Real& other);
  ~Real();

  /// Rounded to nearest.
  explicit operator double() const;
  mpfr_ptr get() { return value_; }
  mpfr_srcptr get() const { return value_; }

  /// The precision of the numbers made from now on.
  static void use_bits(long bits);

 private:
  mpfr_t value_;
};

Real operator-(const Real& x);
Real operator+(const Real& a, const Real& b);
Real operator-(const Real& a, const Real& b);
Real operator*(const Real& a, const Real& b);
Real operator/(const Real& a, const Real& b);
bool operator<(const Real& a, const Real& b);
bool operator==(const Real& a, const Real& b);

Real pi();
Real abs(const Real& x);
Real sqrt(const Real& x);
Real exp(const Real& x);
Real expm1(const Real& x);
Real log(const Real& x);
Real log1p(const Real& x);
Real sin(const Real& x);
Real cos(const Real& x);
Real tan(const Real& x);
Real atan(const Real& x);
Real tanh(const Real& x);
Real log2(const Real& x);
Real log10(const Real& x);
Real asin(const Real& x);
Real acos(const Real& x);
Real asinh(const Real& x);
Real acosh(const Real& x);
Real atanh(const Real& x);
Real atan2(const Real& y, const Real& x);
Real floor(const Real& x);
Real ndtr(const Real& x);
Real erf(const Real& x);
Real erfc(const Real& x);
Real lgamma(const Real& x);
Real digamma(const Real& x);
Real logistic(const Real& x);
Real softplus(const Real& x);
Real logit(const Real& x);
Real log1mexp(const Real& x);
Real pow(const Real& base, const Real& exponent);
Real logaddexp(const Real& a, const Real& b);
Real xlogy(const Real& x, const Real& y);
Real lbeta(const Real& a, const Real& b);

using Formula = std::function<Real(const std::vector<Real>&)>;

/// The formula differentiated in each of `arguments` in turn, by central differences. Each uses up 100 bits.
Real derivative(const Formula& f, const std::vector<double>& at, const std::vector<std::size_t>& arguments);

/// Sets a precision at which `derivative` resolves a second derivative at this point, far out in a tail too.
void use_bits_for_derivatives(const std::vector<double>& at);

/// The distance in units of the last place of `exact`. A NaN, an overflow or an infinity on one side only is
/// infinitely far.
double ulp_error(double computed, const Real& exact);

}  // namespace vecfuse::test

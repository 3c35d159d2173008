#include "ir/math/special.hpp"

#include <cmath>

#include "tests/stats/evaluate.hpp"
#include "tests/stats/real.hpp"
#include "tests/support/catch.hpp"

namespace vecfuse::test {

namespace special = ir::special;

TEST_CASE("lgamma is exactly 0 at 1 and 2, and lbeta at (1, 1)") {
  CHECK(special::lbeta(1, 1) == 0);
  CHECK(special::lgamma(1) == 0);
  CHECK(special::lgamma(2) == 0);
}

TEST_CASE("erfc keeps its bound where glibc's does not") {
  Real::use_bits(128);
  const double x = 1.2247529615433104;
  for (const Backend& backend : backends()) {
    const Evaluator evaluator([](const auto& v) { return erfc(v[0]); }, {Role::Vector}, backend.options);
    CHECK(ulp_error(evaluator.values({{x}}).front(), erfc(Real(x))) <= 4);
  }
}

TEST_CASE("polygamma of each low order is the derivative of the one before") {
  Real::use_bits(800);
  const Formula exact = [](const auto& x) { return digamma(x[0]); };
  for (int order = 1; order <= 4; ++order) {
    for (const double x : {1e-9, 0.3, 1.0, 9.99, 10.0, 17.5, 1e4, 1e20, -1e-9, -0.25, -5.497, -6.9, -1000.125}) {
      CAPTURE(order, x);
      CHECK(ulp_error(special::polygamma(x, order), derivative(exact, {x}, std::vector<std::size_t>(order))) <= 4);
    }
  }
}

TEST_CASE("polygamma of a high order is right where the factorial or the power alone would overflow") {
  Real::use_bits(128);
  for (const auto& [order, x] : {std::pair{40, 0.5}, {171, 60.0}, {200, 75.25}, {999, 370.0}}) {
    Real series = 0;
    for (int k = 0; k < 200; ++k) series = series + pow(Real(x + k), Real(-order - 1));
    CAPTURE(order, x);
    CHECK(ulp_error(special::polygamma(x, order), (order % 2 == 1 ? 1 : -1) * exp(lgamma(Real(order + 1))) * series) <=
          4);
  }
}

TEST_CASE("polygamma at poles, at the ends of the range and at orders that make no sense") {
  for (const double order : {1.0, 3.0, 1001.0}) {
    CHECK(special::polygamma(0, order) == kInf);
    CHECK(special::polygamma(-3, order) == kInf);
    CHECK(special::polygamma(1e-300, order) == kInf);
  }
  for (const double order : {2.0, 4.0, 1e300}) {
    CHECK(special::polygamma(0.0, order) == -kInf);
    CHECK(special::polygamma(-0.0, order) == kInf);
    CHECK(special::polygamma(1, order + 200) == -kInf);
    CHECK(std::isnan(special::polygamma(-3, order)));
  }
  for (const double order : {1.0, 2.0, 5000.0}) {
    CHECK(special::polygamma(kInf, order) == 0);
    CHECK(std::isnan(special::polygamma(-kInf, order)));
    CHECK(std::isnan(special::polygamma(kNan, order)));
  }
  for (const double order : {-1.0, 0.5, kInf, kNan}) CHECK(std::isnan(special::polygamma(2, order)));
}

}  // namespace vecfuse::test

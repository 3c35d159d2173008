#include <boost/math/distributions/bernoulli.hpp>
#include <boost/math/distributions/beta.hpp>
#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/cauchy.hpp>
#include <boost/math/distributions/chi_squared.hpp>
#include <boost/math/distributions/exponential.hpp>
#include <boost/math/distributions/extreme_value.hpp>
#include <boost/math/distributions/gamma.hpp>
#include <boost/math/distributions/geometric.hpp>
#include <boost/math/distributions/inverse_gamma.hpp>
#include <boost/math/distributions/laplace.hpp>
#include <boost/math/distributions/logistic.hpp>
#include <boost/math/distributions/lognormal.hpp>
#include <boost/math/distributions/negative_binomial.hpp>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/pareto.hpp>
#include <boost/math/distributions/poisson.hpp>
#include <boost/math/distributions/skew_normal.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/distributions/uniform.hpp>
#include <boost/math/distributions/weibull.hpp>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "tests/stats/density_table.hpp"

namespace vecfuse::test {
namespace {

double probability(const std::string& name, double y, double a, double b, double c) {
  using namespace boost::math;
  const std::string family = name.substr(0, name.rfind('_'));
  const auto at = [&](const auto& distribution, double x) {
    if (name.ends_with("_lcdf")) return cdf(distribution, x);
    return name.ends_with("_lccdf") ? cdf(complement(distribution, x)) : pdf(distribution, x);
  };
  const auto chance = [](double logit) { return 1 / (1 + std::exp(-logit)); };
  if (family == "normal") return at(normal(a, b), y);
  if (family == "lognormal") return at(lognormal(a, b), y);
  if (family == "student_t") return at(students_t(a), (y - b) / c) / (name.ends_with("_lpdf") ? c : 1);
  if (family == "cauchy") return at(cauchy(a, b), y);
  if (family == "logistic") return at(logistic_distribution<>(a, b), y);
  if (family == "double_exponential") return at(laplace(a, b), y);
  if (family == "exponential") return at(exponential(a), y);
  if (family == "gamma") return at(gamma_distribution<>(a, 1 / b), y);
  if (family == "inv_gamma") return at(inverse_gamma_distribution<>(a, b), y);
  if (family == "beta") return at(beta_distribution<>(a, b), y);
  if (family == "weibull") return at(weibull(a, b), y);
  if (family == "uniform") return at(uniform(a, b), y);
  if (family == "gumbel") return at(extreme_value(a, b), y);
  if (family == "chi_square") return at(chi_squared(a), y);
  if (family == "pareto") return at(pareto(a, b), y);
  if (family == "skew_normal") return at(skew_normal(a, b, c), y);
  if (family == "von_mises") return std::exp(b * std::cos(y - a)) / (2 * std::numbers::pi * std::cyl_bessel_i(0, b));
  if (family == "bernoulli") return at(bernoulli(a), y);
  if (family == "bernoulli_logit") return at(bernoulli(chance(a)), y);
  if (family == "binomial") return at(binomial(a, b), y);
  if (family == "binomial_logit") return at(binomial(a, chance(b)), y);
  if (family == "poisson") return at(poisson(a), y);
  if (family == "poisson_log") return at(poisson(std::exp(a)), y);
  if (family == "neg_binomial_2") return at(negative_binomial(b, b / (a + b)), y);
  if (family == "neg_binomial_2_log") return at(negative_binomial(b, b / (std::exp(a) + b)), y);
  if (family == "geometric") return at(geometric(a), y);
  // By Bayes' rule, at any probability.
  if (family == "beta_binomial")
    return at(binomial(a, 0.5), y) * at(beta_distribution<>(b, c), 0.5) /
           at(beta_distribution<>(b + y, c + a - y), 0.5);
  throw std::invalid_argument("no Boost.Math reference for " + name);
}

}  // namespace

double boost_density(const std::string& name, const Point& at) {
  Point padded = at;
  padded.resize(4);
  return std::log(probability(name, padded[0], padded[1], padded[2], padded[3]));
}

}  // namespace vecfuse::test

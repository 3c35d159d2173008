#include <boost/math/distributions/bernoulli.hpp>
#include <boost/math/distributions/beta.hpp>
#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/cauchy.hpp>
#include <boost/math/distributions/exponential.hpp>
#include <boost/math/distributions/gamma.hpp>
#include <boost/math/distributions/inverse_gamma.hpp>
#include <boost/math/distributions/laplace.hpp>
#include <boost/math/distributions/logistic.hpp>
#include <boost/math/distributions/lognormal.hpp>
#include <boost/math/distributions/negative_binomial.hpp>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/poisson.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/distributions/uniform.hpp>
#include <boost/math/distributions/weibull.hpp>
#include <cmath>
#include <stdexcept>

#include "tests/stats/density_table.hpp"

namespace vecfuse::test {
namespace {

double probability(const std::string& name, double y, double a, double b, double c) {
  using namespace boost::math;
  const auto chance = [](double logit) { return 1 / (1 + std::exp(-logit)); };
  if (name == "normal_lpdf") return pdf(normal(a, b), y);
  if (name == "lognormal_lpdf") return pdf(lognormal(a, b), y);
  if (name == "student_t_lpdf") return pdf(students_t(a), (y - b) / c) / c;
  if (name == "cauchy_lpdf") return pdf(cauchy(a, b), y);
  if (name == "logistic_lpdf") return pdf(logistic_distribution<>(a, b), y);
  if (name == "double_exponential_lpdf") return pdf(laplace(a, b), y);
  if (name == "exponential_lpdf") return pdf(exponential(a), y);
  if (name == "gamma_lpdf") return pdf(gamma_distribution<>(a, 1 / b), y);
  if (name == "inv_gamma_lpdf") return pdf(inverse_gamma_distribution<>(a, b), y);
  if (name == "beta_lpdf") return pdf(beta_distribution<>(a, b), y);
  if (name == "weibull_lpdf") return pdf(weibull(a, b), y);
  if (name == "uniform_lpdf") return pdf(uniform(a, b), y);
  if (name == "normal_lcdf") return cdf(normal(a, b), y);
  if (name == "bernoulli_lpmf") return pdf(bernoulli(a), y);
  if (name == "bernoulli_logit_lpmf") return pdf(bernoulli(chance(a)), y);
  if (name == "binomial_lpmf") return pdf(binomial(a, b), y);
  if (name == "binomial_logit_lpmf") return pdf(binomial(a, chance(b)), y);
  if (name == "poisson_lpmf") return pdf(poisson(a), y);
  if (name == "poisson_log_lpmf") return pdf(poisson(std::exp(a)), y);
  if (name == "neg_binomial_2_lpmf") return pdf(negative_binomial(b, b / (a + b)), y);
  if (name == "neg_binomial_2_log_lpmf") return pdf(negative_binomial(b, b / (std::exp(a) + b)), y);
  throw std::invalid_argument("no Boost.Math reference for " + name);
}

}  // namespace

double boost_density(const std::string& name, const Point& at) {
  Point padded = at;
  padded.resize(4);
  return std::log(probability(name, padded[0], padded[1], padded[2], padded[3]));
}

}  // namespace vecfuse::test

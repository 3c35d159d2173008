// Links that are written inside a logarithm or a density, far in their tails.

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <numbers>

#include "tests/support/catch.hpp"
#include "tests/support/entrywise.hpp"

namespace vecfuse::test {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
using std::numbers::ln2;

/// An expression in x alone.
void check_tail(const std::string& expression, double x, double value, double slope) {
  check_program(fmt::format("param x[1]\noutput f = sum({})", expression), {}, {x}, value, {slope});
}

TEST_CASE("the logarithm of a link keeps its tail") {
  for (const char* left : {"log(exp(x))", "log(logistic(x))", "log(1 / (1 + exp(-x)))", "log(exp(x) / (1 + exp(x)))",
                           "log1p(-logistic(-x))", "log(1 - logistic(-x))", "log(softplus(x))", "logit(logistic(x))",
                           "log(1 - exp(-exp(x)))", "log(-expm1(-exp(x)))", "log1mexp(-exp(x))", "xlogy(1, exp(x))",
                           "-log(1 + exp(-x))", "-log1p(exp(-x))", "log(sum(exp(x)))", "2 * log(sqrt(exp(x)))",
                           "log(select(x < 0, logistic(x), 1 - logistic(x)))", "log(logistic(x)[0])"}) {
    check_tail(left, -900, -900, 1);
  }
  check_tail("log(1 - logistic(x))", 40, -40, -1);
  check_tail("log(1 - exp(x))", -1e-20, std::log(1e-20), -1e20);
  check_tail("log(exp(x) + 2)", 900, 900, 1);
  check_tail("log1p(2 * exp(x))", 900, 900 + ln2, 1);
  check_tail("log(10 * exp(x) * 0.1)", 0, 0, 1);
  check_tail("log(1 - logistic(x) * logistic(2 * x))", 50, -50, -1);
  check_tail("log1p(-select(x > 0, logistic(x), logistic(2 * x)))", 50, -50, -1);
  check_tail("log(1 + tanh(x))", -30, ln2 - 60, 2);
  check_tail("log1p(-tanh(x))", 30, ln2 - 60, -2);
  check_tail("log1p(tanh(x))", 1e-20, 1e-20, 1);
  check_tail("log(1 - tanh(x)^2)", -30, 2 * ln2 - 60, 2);
  check_expression("log(logistic(x)^y * (1 - logistic(x))^(1 - y))", -900, 1, -900, {1, -900});
  check_expression("log(y * exp(x))", -900, 2, ln2 - 900, {1, 0.5});
  check_expression("log(-y / exp(x))", 900, -2, ln2 - 900, {-1, -0.5});
  check_expression("log(logistic(x) * (1 - logistic(y)))", -900, 900, -1800, {1, -1});
  check_expression("log(exp(x) + exp(y))", 900, 900, 900 + ln2, {0.5, 0.5});
}

TEST_CASE("a link of data alone keeps its tail too") {
  const Program program =
      parse("data v[2]\noutput f = concat(log(logistic(v))[0], log(softmax(v))[0], log(2 * exp(v))[1])");
  CHECK(on_arena(program, {{"v", Vector{-2000, 1000}}}).value({}) == Vector{-2000, -3000, 1000 + std::log(2)});
}

TEST_CASE("a link keeps its tail along an axis, unrolled or flat") {
  for (const double length : {1, 3, 11}) {
    const Data data{{"K", length}, {"g", Vector{0, 0}}};
    const Vector x(2 * static_cast<std::size_t>(length), -900);
    for (const auto& [form, value, slope] : std::vector<std::tuple<std::string, double, double>>{
             {"log(sum(exp(t), axis=1))", std::log(length) - 900, 1 / length},
             {"poisson_lpmf(1, mean(exp(t), axis=1))", -900, 1 / length},
             {"log(prod(logistic(t), axis=1))", -900 * length, 1},
             {"log(exp(t)[arange(2), g])", -900, 1}}) {
      for (const Options& options : cpu_strategies()) {
        CAPTURE(length, form, describe(options));
        Caller caller(
            Compiled(parse("param t[2, K]\nindex g[2] into K\noutput f = sum(" + form + ")"), options).bind(data));
        CHECK(discrepancy(caller.value(x), Vector{2 * value}, 1e-15) == "");
        CHECK(discrepancy(Vector{caller.gradient(x)[0]}, Vector{slope}, 1e-12) == "");
      }
    }
  }
}

TEST_CASE("a logarithm of a link is still NaN where the product is negative") {
  for (const char* negative :
       {"log(y * exp(x))", "log(-exp(x))", "log(exp(x) / -2)", "log(1 - exp(x))", "log(exp(x) + y * exp(x))",
        "poisson_lpmf(0, y * exp(x))", "bernoulli_lpmf(1, exp(x))", "bernoulli_lpmf(0, y * logistic(x))"}) {
    check_expression(negative, 1, -2, kNan);
  }
  check_expression("log(y * (y * exp(x)))", 1, -2, 1 + 2 * ln2, {1, -1});
  check_expression("log(-(y * exp(x)))", 1, -2, 1 + ln2, {1, -0.5});
  check_expression("gamma_lpdf(y * exp(x), 2, 2) + beta_lpdf(exp(x), 2, 2)", 1, -2, -kInf);
}

TEST_CASE("a link that is repeated keeps its length") {
  check_tail("log(sum(exp(concat(x[0], x[0]))))", 1, 1 + ln2, 1);
  check_tail("log(concat(exp(2 * x[0]), exp(x[0]), exp(x[0])))", 1, 4, 4);
}

TEST_CASE("a negative factor that looks like a link keeps its sign") {
  const double rise = std::expm1(2.0);
  check_expression("log((1 - exp(x)) / y)", 2, -1, std::log(rise), {(rise + 1) / rise, 1});
  check_expression("log((1 - exp(x)) / (1 - exp(y)))", 2, 2, 0, {(rise + 1) / rise, -(rise + 1) / rise});
  check_expression("log(exp(y) + (1 - exp(x)))", ln2, 2 * ln2, std::log(3.0), {-2.0 / 3, 4.0 / 3});
  check_expression("log(y * (1 - exp(-y * exp(x))))", 0, -2, std::log(2 * rise));
  check_expression("log((1 - exp(x))^2) + 0 * y", 2, 1, 2 * std::log(rise), {2 * (rise + 1) / rise, 0});
}

TEST_CASE("a probit keeps both tails") {
  // From the asymptotic series at z = -50.
  const double series = 1 - 1 / 2500.0 + 3 / 6.25e6 - 15 / 1.5625e10 + 105 / 3.90625e13 - 945 / 9.765625e16;
  const double log_cdf = -1250 - std::log(50 * std::sqrt(2 * std::numbers::pi) / series);
  for (const char* cdf : {"0.5 * erfc(-x / sqrt(2))", "(1 + erf(x / sqrt(2))) / 2", "0.5 + 0.5 * erf(x / sqrt(2))"}) {
    check_tail(fmt::format("bernoulli_lpmf(1, {})", cdf), -50, log_cdf, 50 / series);
    check_tail(fmt::format("bernoulli_lpmf(0, {})", cdf), 50, log_cdf, -50 / series);
    check_tail(fmt::format("bernoulli_lpmf(1, {})", cdf), 0, -ln2, std::sqrt(2 / std::numbers::pi));
  }
}

TEST_CASE("a link inside a density keeps its tail") {
  check_tail("bernoulli_lpmf(0, logistic(x))", 25, -25 - std::exp(-25.0), -1 / (1 + std::exp(-25.0)));
  check_tail("bernoulli_lpmf(1, 1 - exp(-exp(x)))", -900, -900, 1);
  check_tail("bernoulli_lpmf(0, 1 - exp(-exp(x)))", 5, -std::exp(5.0), -std::exp(5.0));
  check_tail("binomial_lpmf(1, 3, logistic(x))", 50, std::log(3.0) - 100, -2);
  check_tail("binomial_lpmf(2, 2, exp(x))", -900, -1800, 2);
  check_tail("binomial_lpmf(2, 2, exp(x))", 0, 0, 2);
  check_tail("poisson_lpmf(2, exp(x))", -900, -1800 - ln2, 2);
  check_tail("poisson_lpmf(1, softplus(x))", -900, -900, 1);
  check_tail("neg_binomial_2_lpmf(1, exp(x), 1)", -900, -900, 1);
  check_tail("neg_binomial_2_lpmf(1, exp(x), 1)", 900, -900, -1);
  check_tail("exponential_lpdf(3, exp(x))", -900, -900, 1);
  check_tail("gamma_lpdf(1, 2, 2 / exp(x))", 900, 2 * ln2 - 1800, -2);
  check_tail("gamma_lpdf(exp(x), 2, 1)", -900, -900, 1);
  check_tail("inv_gamma_lpdf(exp(x), 1, 1)", 900, -1800, -2);
  check_tail("inv_gamma_lpdf(1, 1, exp(x))", -900, -900, 1);
  check_tail("weibull_lpdf(1, 2, exp(x))", 900, ln2 - 1800, -2);
  check_tail("weibull_lpdf(exp(x), 2, 1)", -900, ln2 - 900, 1);
  check_tail("beta_lpdf(logistic(x), 1, 2)", 50, ln2 - 50, -1);
  check_tail("beta_lpdf(logistic(x), 2, 1)", -900, ln2 - 900, 1);
  check_tail("beta_lpdf(0.5, 2 * logistic(x), 2 * (1 - logistic(x)))", 50, ln2 - 50, -1);
  const double log_root = 0.5 * std::log(2 * std::numbers::pi);
  check_tail("lognormal_lpdf(exp(x), -900, 1)", -900, 900 - log_root, -1);
  check_tail("normal_lpdf(1, 0, exp(x))", 900, -900 - log_root, -1);
  check_tail("student_t_lpdf(1, 1, 0, exp(x))", 900, -900 - std::log(std::numbers::pi), -1);

  check_expression("poisson_lpmf(1, y * exp(x))", -900, 2, ln2 - 900, {1, 0.5});
  check_expression("bernoulli_lpmf(0, exp(x) / (exp(x) + exp(y)))", 900, 850, -50, {-1, 1});
  check_tail("bernoulli_lpmf(0, (1 + tanh(x)) / 2)", 30, -60, -2);
  check_expression("neg_binomial_2_lpmf(1, y * exp(x), 1)", -900, 2, ln2 - 900, {1, 0.5});
  check_expression("neg_binomial_2_lpmf(0, y * exp(x), 3)", 1, 0, 0, {0, -std::exp(1.0)});
  check_expression("weibull_lpdf(y * exp(x), 1, 2)", 1, 0, -ln2, {0, -std::exp(1.0) / 2});
  check_tail("poisson_lpmf(0, 1 - exp(x))", 0, 0, 1);
  check_expression("poisson_lpmf(0, y * exp(x))", 1, 0, 0, {0, -std::exp(1.0)});
  check_program("data e[N]\nindex g[N] into J\nparam t[J]\noutput f = sum(poisson_lpmf(e, e * exp(t)[g]))",
                {{"e", Vector{0, 1}}, {"g", Vector{1, 1}}, {"J", 2.0}}, {0, -900}, -900, {0, 1});
}

TEST_CASE("in the middle a density of a link is that of the link's value") {
  const Vector x{-1.3, 0.2, 0.9};
  const Vector direction{0.3, -1, 2};
  for (const char* density :
       {"bernoulli_lpmf(1, {0}) + 2 * bernoulli_lpmf(0, {0})", "binomial_lpmf(2, 7, {0})", "poisson_lpmf(4, {0})",
        "neg_binomial_2_lpmf(4, {0}, x[2])", "exponential_lpdf(2, {0})", "gamma_lpdf({0}, x[2], {0})",
        "inv_gamma_lpdf({0}, x[2], {0})", "weibull_lpdf({0}, x[2], 2) + weibull_lpdf(2, x[2], {0})",
        "beta_lpdf({0}, x[2], 3)", "lognormal_lpdf({0}, x[2], {0})", "student_t_lpdf(1, 4, x[2], {0})",
        "logit({0}) + log1p(-{0}) + xlogy(x[2], {0})"}) {
    for (const char* link : {"logistic(x)", "exp(x - 1)", "(1 - exp(-exp(x)))", "(x[1] * softplus(x))", "(erfc(x) / 2)",
                             "(1 / (1 + exp(x)))"}) {
      CAPTURE(density, link);
      const auto caller = [&](const std::string& argument) {
        const std::string text = "param x[3]\noutput f = sum(" + fmt::format(fmt::runtime(density), argument) + ")";
        return Caller(Compiled(parse(text), {Strategy::Loops}).bind({}));
      };
      Caller linked = caller(link);
      Caller hidden = caller(fmt::format("abs({})", link));
      CHECK(discrepancy(linked.value(x), hidden.value(x), 1e-13) == "");
      CHECK(discrepancy(linked.gradient(x), hidden.gradient(x), 1e-13) == "");
      CHECK(discrepancy(linked.hvp(x, direction), hidden.hvp(x, direction), 1e-13) == "");
    }
  }
}

}  // namespace
}  // namespace vecfuse::test

// The functions of a whole vector or matrix against their formulas in high precision.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "tests/stats/real.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"

namespace vecfuse::test {
namespace {

using Reals = std::vector<Real>;

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// `expression` is of the vector `v`. With a batch, `v` has a further first axis, along which it repeats.
Model bound(const std::string& expression, std::size_t count, bool has_batch, const Options& options) {
  const std::string text = fmt::format("param p[{0}]\nv = {1}\noutput f = mean({2})", count,
                                       has_batch ? fmt::format("broadcast_to(p, 32, {})", count) : "p", expression);
  return Compiled(parse(text), options).bind({});
}

/// Values and first derivatives keep a relative error, however small they are.
void check(const std::string& expression, const Formula& formula, const std::vector<Vector>& points,
           double tolerance = 1e-12) {
  const std::size_t count = points[0].size();
  std::vector<Options> strategies = cpu_strategies();
  std::vector<std::pair<std::string, Caller>> callers;
  callers.reserve(strategies.size() + 1);
  for (const Options& options : strategies)
    callers.emplace_back("batch on " + describe(options), bound(expression, count, true, options));
  callers.emplace_back("one on loops", bound(expression, count, false, {Strategy::Loops}));
  for (const Vector& x : points) {
    use_bits_for_derivatives(x);
    const auto exact = [&](const std::vector<std::size_t>& by) {
      return static_cast<double>(derivative(formula, x, by));
    };
    Vector last(count);
    last.back() = 1;
    Vector gradient;
    Vector column;
    for (std::size_t k = 0; k < count; ++k) {
      gradient.push_back(exact({k}));
      column.push_back(exact({k, count - 1}));
    }
    const double value = exact({});
    for (auto& [where, caller] : callers) {
      CAPTURE(expression, x, where, gradient);
      CHECK_THAT(caller.value(x)[0], Catch::Matchers::WithinRel(value, tolerance));
      const Vector slopes = caller.gradient(x);
      for (std::size_t k = 0; k < count; ++k)
        CHECK_THAT(slopes[k], Catch::Matchers::WithinAbs(gradient[k], tolerance * std::abs(gradient[k]) + 1e-200));
      if (where.find("jit") == std::string::npos)
        CHECK(discrepancy(caller.hvp(x, last), column, 100 * tolerance) == "");
    }
  }
}

void check_value(const std::string& expression, const Vector& x, double expected, const Vector& gradient = {}) {
  for (const bool has_batch : {false, true}) {
    for (const Strategy strategy : {Strategy::Arena, Strategy::Loops}) {
      CAPTURE(expression, x, has_batch, to_string(strategy));
      Caller caller(bound(expression, x.size(), has_batch, {strategy}));
      CHECK(discrepancy(caller.value(x), Vector{expected}, 1e-14) == "");
      if (!gradient.empty()) CHECK(discrepancy(caller.gradient(x), gradient, 1e-14) == "");
    }
  }
}

Real log_sum_exp(const Reals& x) {
  Real total = x[0];
  for (std::size_t k = 1; k < x.size(); ++k) total = logaddexp(total, x[k]);
  return total;
}

Real multinomial(const Vector& counts, const Reals& logits) {
  Real result = 0;
  double total = 0;
  for (std::size_t k = 0; k < counts.size(); ++k) {
    result = result + counts[k] * (logits[k] - log_sum_exp(logits)) - lgamma(Real(counts[k] + 1));
    total += counts[k];
  }
  return result + lgamma(Real(total + 1));
}

TEST_CASE("logsumexp and the shares of its terms are right in the tails") {
  const std::vector<Vector> points{{0.3, -1, 2, 0.5, 0.1}, {0, -50, -60, -45, -70}, {-40, -90, 3, -41, -200},
                                   {1, 1, 1, 1, 1},        {700, 710, 705, 0, 709}, {2, 2, -30, 1, -1}};
  check("logsumexp(v, axis=-1)", log_sum_exp, points);
  for (const int y : {1, 3}) {
    const auto share = [y](const Reals& x) { return x[y - 1] - log_sum_exp(x); };
    check(fmt::format("categorical_logit_lpmf({}, v)", y), share, points);
    check(fmt::format("categorical_lpmf({}, softmax(v, axis=-1))", y), share, points);
  }
  check("softmax(v, axis=-1)[..., 0]", [](const Reals& x) { return exp(x[0] - log_sum_exp(x)); }, points);
}

TEST_CASE("impossible terms of a logsumexp have no slope, and a weight of 0 has its true one") {
  const std::string total = "logsumexp(v, axis=-1)";
  check_value(total, {-kInf, 2, -kInf}, 2, {0, 1, 0});
  check_value("exp(" + total + ")", {-kInf, -kInf, -kInf}, 0, {0, 0, 0});
  check_value(total, {-kInf, -kInf, -kInf}, -kInf, {0, 0, 0});
  check_value(total, {kInf, 1, kInf}, kInf);
  for (const Vector& x : {Vector{kNan, 1, 2}, {1, kNan, 2}, {1, 2, kNan}, {kInf, kNan, 0}, {-kInf, kNan, -kInf}})
    check_value(total, x, kNan);
  check_value("logsumexp(log(v) + [0, 1, 2], axis=-1)", {0, 1, 0}, 1, {std::exp(-1), 1, std::exp(1)});
  check_value("categorical_logit_lpmf(2, v)", {-kInf, 3, 3}, -std::log(2), {0, 0.5, -0.5});
  check_value("categorical_logit_lpmf(1, v)", {-kInf, 3, 3}, -kInf);
  check_value("log_softmax(v, axis=-1)[..., 1]", {kInf, 3, 3}, kNan);
}

TEST_CASE("a maximum shares its slope among ties, and a product has its slopes at zeros") {
  check_value("max(v, axis=-1)", {2, 1, 2, 2}, 2, {1.0 / 3, 0, 1.0 / 3, 1.0 / 3});
  check_value("max(v, axis=-1)", {2, kNan, 3}, kNan);
  check_value("prod(v, axis=-1)", {2, 0, 3, 5, 7}, 0, {0, 210, 0, 0, 0});
  check_value("prod(v, axis=-1)", {2, 0, 3, 0, 7}, 0, {0, 0, 0, 0, 0});
  check_value("sd(v, axis=-1)", {1, 3}, std::sqrt(2), {-std::sqrt(0.5), std::sqrt(0.5)});
}

TEST_CASE("the categorical and the multinomial") {
  check_value("categorical_lpmf(2, v)", {0, 0.25, 0.75}, std::log(0.25), {0, 4, 0});
  for (const char* outside : {"0", "4", "1.5", "inf"})
    check_value(fmt::format("categorical_lpmf({}, v)", outside), {0.5, 0.25, 0.25}, -kInf);
  check_value("categorical_lpmf(1, v)", {0.5, 0.25, 0.3}, kNan);
  check_value("categorical_lpmf(1, v)", {0.5, -0.25, 0.75}, kNan);
  check_value("multinomial_lpmf([2, 0, 1], v)", {0.5, 0, 0.5}, std::log(3.0 / 8), {4, 0, 2});
  check_value("multinomial_lpmf([0, 0, 0], v)", {0.5, 0, 0.5}, 0, {0, 0, 0});
  check_value("multinomial_lpmf([200, 0, 0], v)", {1, 0, 0}, 0, {200, 0, 0});
  check_value("multinomial_lpmf([2, 1, 1], v)", {0.5, 0, 0.5}, -kInf);
  check_value("multinomial_logit_lpmf([2, -1, 1], v)", {0, 0, 0}, -kInf);
  check_value("multinomial_lpmf([2, 1, 1], v)", {0.5, 0.5, 0.5}, kNan);
  for (const Vector& counts : {Vector{3, 0, 5}, {4, 0, 0}, {300, 120, 7}}) {
    const auto formula = [&](const Reals& x) { return multinomial(counts, x); };
    const std::string list = fmt::format("[{}, {}, {}]", counts[0], counts[1], counts[2]);
    check("multinomial_logit_lpmf(" + list + ", v)", formula, {{0.2, -1, 0.4}, {0, -45, -50}, {-30, 2, 1}});
    check("multinomial_lpmf(" + list + ", softmax(v, axis=-1))", formula, {{0.2, -1, 0.4}, {-30, 2, 1}});
  }
  // The textbook formula has lost six digits here.
  const Vector many{1e9, 1e9 + 2e4, 1e9 - 1e4};
  Real::use_bits(256);
  const Model model = bound("multinomial_logit_lpmf([1e9, 1e9 + 2e4, 1e9 - 1e4], v)", 3, true, {});
  CHECK_THAT(Caller(model).value({0, 0, 0})[0],
             Catch::Matchers::WithinRel(static_cast<double>(multinomial(many, {0, 0, 0})), 1e-11));
}

TEST_CASE("the Dirichlet") {
  const auto formula = [](const Reals& x) {
    const Reals logits(x.begin(), x.begin() + 3);
    Real result = lgamma(x[3] + x[4] + x[5]);
    for (std::size_t k = 0; k < 3; ++k)
      result = result + (x[3 + k] - 1) * (x[k] - log_sum_exp(logits)) - lgamma(x[3 + k]);
    return result;
  };
  check("dirichlet_lpdf(softmax(v[..., :3], axis=-1), v[..., 3:])", formula,
        {{0.1, -0.4, 1, 2, 0.5, 3.5}, {0, -800, 3, 1e-8, 0.3, 1e-3}, {0.1, 0.3, 0.2, 1e7, 2e7, 3e7}});
  check_value("dirichlet_lpdf(v, [1, 2, 3])", {0.5, 0.25, 0.25}, std::log(60.0 / 64), {0, 4, 8});
  check_value("dirichlet_lpdf(v, [1, 2, 3])", {0, 0.5, 0.5}, std::log(60.0 / 8));
  check_value("dirichlet_lpdf(v, [2, 2, 3])", {0, 0.5, 0.5}, -kInf);
  check_value("dirichlet_lpdf(v, [1, 2, 3])", {0.5, 0.5, 0.5}, -kInf);
  check_value("dirichlet_lpdf(v, [0.5, 2, 3])", {-0.5, 0.75, 0.75}, -kInf);
  check_value("dirichlet_lpdf([0.5, 0.5], v)", {1, 0}, kNan);
}

TEST_CASE("the ordered logistic and probit") {
  const std::vector<Vector> points{{0.3, -1, 0.5, 2},       {25, -1, 0.5, 2},   {-25, -1, 0.5, 2},
                                   {0.4, 1e-9, 3e-9, 0.06}, {0.1, -12, 11, 14}, {3, -0.2, -0.185, -0.16}};
  for (const bool is_probit : {false, true}) {
    const std::string name = is_probit ? "ordered_probit_lpmf" : "ordered_logistic_lpmf";
    for (const std::size_t y : {1, 2, 3, 4}) {
      const auto formula = [&](const Reals& x) {
        const auto cdf = [&](const Real& z) { return is_probit ? ndtr(z) : logistic(z); };
        if (y == 1 || y == 4) return log1p(-cdf(y == 1 ? x[0] - x[1] : x[3] - x[0]));
        return log(cdf(x[y] - x[0]) - cdf(x[y - 1] - x[0]));
      };
      check(fmt::format("{}({}, v[..., 0], v[..., 1:])", name, y), formula, points, 1e-11);
    }
    check_value(name + "(2, v[..., 0], v[..., 1:])", {0, 1, 1}, kNan);
    check_value(name + "(4, v[..., 0], v[..., 1:])", {0, 1, 2}, -kInf);
    check_value(name + "(3, v[..., 0], v[..., 1:])", {kInf, 1, 2}, 0, {0, 0, 0});
    check_value(name + "(2, v[..., 0], v[..., 1:])", {kInf, 1, 2}, -kInf);
    check_value(name + "(1, v[..., 0], v[..., 1:])", {0.5}, 0, {0});
  }
}

TEST_CASE("the LKJ density of a Cholesky factor") {
  // Lewandowski, Kurowicka and Joe (2009), equation 16, for order 3.
  const auto formula = [](const Reals& x) {
    const Real second = sqrt(1 - x[0] * x[0]);
    const Real third = sqrt(1 - x[1] * x[1] - x[2] * x[2]);
    Real result = (2 * x[3] - 1) * log(second) + (2 * x[3] - 2) * log(third);
    for (const double rest : {2, 1}) {
      const Real shape = x[3] + (rest - 1) / 2;
      result = result - rest * ((2 * x[3] - 2 + rest) * log(Real(2)) + lbeta(shape, shape));
    }
    return result;
  };
  const std::string rows =
      "stack(stack(1 + 0 * v[..., 0], 0 * v[..., 0], 0 * v[..., 0], axis=-1), "
      "stack(v[..., 0], sqrt(1 - v[..., 0]^2), 0 * v[..., 0], axis=-1), "
      "stack(v[..., 1], v[..., 2], sqrt(1 - v[..., 1]^2 - v[..., 2]^2), axis=-1), axis=-2)";
  check("lkj_corr_cholesky_lpdf(" + rows + ", v[..., 3])", formula,
        {{0.3, -0.5, 0.2, 2}, {0.9, 0.1, 0.7, 1e-5}, {0.3, 0.2, 0.1, 1e9}});
  check_value("lkj_corr_cholesky_lpdf([[1, 0], [0.6, 0.8]], v[..., 0])", {1}, -std::log(2));
  check_value("lkj_corr_cholesky_lpdf([[1, 0], [0.6, 0.8]], v[..., 0])", {0}, kNan);
  for (const char* outside : {"[[1, 0], [0.6, 0.7]]", "[[1, 0], [0.6, -0.8]]", "[[0.6, 0.8], [0, 1]]"})
    check_value(fmt::format("lkj_corr_cholesky_lpdf({}, v[..., 0])", outside), {2}, -kInf);
}

TEST_CASE("a category may be an index, and a few lines serve many outcomes") {
  const Data data{{"y", Vector{3, 1, 3, 2}}, {"g", Vector{3, 1, 3, 2}}, {"K", 3}};
  for (const char* density :
       {"categorical_lpmf(#, softmax(b))", "categorical_logit_lpmf(#, b)", "ordered_probit_lpmf(#, b[0], b[1:])"}) {
    std::vector<Vector> results;
    for (const char* outcome : {"y", "g", "stack(y[0], y[1], y[2], y[3])"}) {
      std::string text = std::string("data y[N]\nindex g[N] into K from 1\nparam b[K]\noutput f = ") + density;
      text.replace(text.find('#'), 1, outcome);
      results.push_back(Caller(Compiled(parse(text), {Strategy::Loops}).bind(data)).value({0, 1, 2}));
    }
    CAPTURE(density);
    CHECK((results[0] == results[1] && results[0] == results[2]));
    CHECK_THAT(std::exp(results[0][0]) + std::exp(results[0][1]) + std::exp(results[0][3]),
               Catch::Matchers::WithinRel(1.0, 1e-15));
  }
}

}  // namespace
}  // namespace vecfuse::test

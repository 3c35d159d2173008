#include <algorithm>
#include <cmath>

#include "tests/opencl-backend/device.hpp"
#include "tests/stats/density_check.hpp"
#include "tests/support/catch.hpp"
#include "vecfuse/parse.hpp"

namespace vecfuse::test {
namespace {

void check_on_device(const Density& density) {
  check(density, cases(density), std::vector(density.domains.size(), Role::Vector), {"opencl", on_device()},
        Order::First);
}

}  // namespace

TEST_CASE("densities agree with Boost.Math") {
  for (const Density& density : densities())
    for (const Point& point : density.ordinary) {
      const double reference = boost_density(density.name, point);
      expect(density.name, point, folded(density, point), {reference, 1e-13 * std::max(1.0, std::abs(reference))});
    }
}

TEST_CASE("densities and their derivatives are right in the middle, at the extremes and outside their domains") {
  for (const Density& density : densities()) {
    const std::vector<Case> all = cases(density);
    for (const Case& one : all) expect(density.name + " of literals", one.at, folded(density, one.at), one.value);

    const std::vector<Role> vectors(density.domains.size(), Role::Vector);
    std::vector<Role> data_and_scalars(vectors.size(), Role::Scalar);
    data_and_scalars.front() = Role::Data;
    for (const Backend& backend : backends()) {
      // Second derivatives are the same program on every strategy, and compiling them would double this test's time.
      check(density, all, vectors, backend, backend.options.strategy == Strategy::Jit ? Order::First : Order::Second);
      INFO("the outcome is data, and the parameters are scalars");
      check(density, all, data_and_scalars, backend, Order::First);
    }
  }
}

// The OpenCL tests run the first of these. The second takes minutes, which the driver spends compiling.
TEST_CASE("the longest densities are right on OpenCL", "[.device]") {
  for (const char* name :
       {"von_mises_lpdf", "beta_binomial_lpmf", "skew_normal_lcdf", "student_t_lccdf", "weibull_lcdf"})
    check_on_device(named(name));
}

TEST_CASE("all densities are right on OpenCL", "[.device-all]") {
  for (const Density& density : densities()) check_on_device(density);
}

TEST_CASE("densities keep their bounds on both sides of each change of method") {
  for (const double power : {1, -1}) {
    const Density& density = named(power > 0 ? "gamma_lpdf" : "inv_gamma_lpdf");
    const auto around_peak = [power](Draws& draws) {
      const double y = draws.magnitude(-3, 3);
      const double shape = any_shape(draws);
      return Point{y, shape, shape * std::pow(y, -power) * scatter(draws, shape)};
    };
    check_sample(density, around_peak);
    check_sample(density, around_peak, Role::Vector);
    for (const std::size_t linked : {0, 2}) {
      const auto with_logarithm = [&](Draws& draws) {
        Point point = around_peak(draws);
        point[linked] = std::log(point[linked]);
        return point;
      };
      check_sample(with_link(density, linked, kExp), with_logarithm, linked == 0 ? Role::Vector : Role::Data);
    }
  }
  const auto beta_logit = [](Draws& draws) {
    const double a = any_shape(draws);
    const double b = any_shape(draws);
    return Point{std::min(std::log(a / b * scatter(draws, std::min(a, b))), 30.0), a, b};
  };
  check_sample(with_link(named("beta_lpdf"), 0, kLogistic), beta_logit, Role::Vector);
  check_sample(named("beta_lpdf"), [&](Draws& draws) {
    const Point point = beta_logit(draws);
    return Point{1 / (1 + std::exp(-point[0])), point[1], point[2]};
  });
  check_sample(named("student_t_lpdf"), [](Draws& draws) {
    return Point{draws.sign() * draws.magnitude(-2, 2), any_shape(draws), 0, draws.magnitude(-1, 1)};
  });
  check_sample(named("weibull_lpdf"), [](Draws& draws) {
    const double scale = draws.magnitude(-3, 3);
    const double shape = draws.magnitude(-1, 3);
    return Point{scale * std::exp(draws.sign() * draws.magnitude(-3, 0.5) / shape), shape, scale};
  });
  check_sample(named("logistic_lpdf"), [](Draws& draws) { return Point{draws.sign() * draws.magnitude(-3, 2), 0, 1}; });
  check_sample(named("von_mises_lpdf"), [](Draws& draws) {
    const double kappa = draws.sign() > 0 ? draws.uniform(0, 40) : any_shape(draws);
    return Point{std::log(scatter(draws, kappa)), 0, kappa};
  });
  for (const double most : {512.0, 1e7}) {
    check_sample(named("beta_binomial_lpmf"), [most](Draws& draws) {
      const double trials = std::floor(draws.magnitude(0, std::log10(most)) + 0.5);
      const double a = any_shape(draws);
      const double b = draws.sign() > 0 ? any_shape(draws) : a * draws.magnitude(-1, 1);
      const double share = a / (a + b) * scatter(draws, std::min({a, b, trials}));
      return Point{std::min(std::round(trials * share), trials), trials, a, b};
    });
    check_sample(named("binomial_logit_lpmf"), [most](Draws& draws) {
      const double trials = std::floor(draws.magnitude(0, std::log10(most)));
      const double hits = std::floor(draws.uniform(0, trials + 1));
      return Point{hits, trials, std::log((hits + 0.5) / (trials - hits + 0.5) * scatter(draws, trials))};
    });
  }
}

TEST_CASE("the sum of a density over a sample keeps the bounds of its rows") {
  for (const std::string name : {"gamma_lpdf", "inv_gamma_lpdf", "beta_lpdf"}) {
    const Program program = parse("data y[N]\nparam a, b\noutput f = sum(" + name + "(y, a, b))");
    const Compiled compiled(program);
    Draws draws;
    for (int k = 0; k < 30; ++k) {
      const double a = any_shape(draws);
      const double centre = draws.magnitude(-3, -0.5);
      const double b = name == "beta_lpdf" ? a / centre - a : a * std::pow(centre, name == "gamma_lpdf" ? -1 : 1);
      constexpr int kCopies = 8;  // A short sum keeps its rows.
      std::vector<double> y;
      Case total{.at = {a, b}, .gradient = std::vector<Target>(3)};
      const auto add = [](Target& sum, const Target& term) { sum = {sum.exact + term.exact, sum.slack + term.slack}; };
      for (int distinct = 0; distinct < 5; ++distinct) {
        const double outcome = std::min(centre * scatter(draws, a), 1 - 1e-9);
        const Case row = exact_case(named(name), {outcome, a, b});
        for (int copy = 0; copy < kCopies; ++copy) {
          y.push_back(outcome);
          add(total.value, row.value);
          for (const std::size_t i : {1, 2}) add(total.gradient[i], row.gradient[i]);
        }
      }
      Point gradient(2);
      expect(name, total.at, Workspace(compiled.bind({{"y", y}})).gradient(total.at, gradient), total.value);
      for (const std::size_t i : {1, 2}) expect(name + " slope", total.at, gradient[i - 1], total.gradient[i]);
    }
  }
}

TEST_CASE("the sums of the chi-square and Pareto densities over a sample equal those of their rows") {
  std::vector<double> y(40);
  for (std::size_t k = 0; k < y.size(); ++k) y[k] = 2 + 0.25 * static_cast<double>(k * 7 % y.size());
  for (const std::string name : {"chi_square_lpdf", "pareto_lpdf"}) {
    const bool is_pareto = name == "pareto_lpdf";
    const Compiled compiled(parse(is_pareto ? "data y[N]\nparam a, b\noutput f = sum(pareto_lpdf(y, a, b))"
                                            : "data y[N]\nparam a\noutput f = sum(chi_square_lpdf(y, a))"));
    Workspace workspace(compiled.bind({{"y", y}}));
    const Point at = is_pareto ? Point{1.5, 0.8} : Point{6.5};
    Point exact(1 + at.size());
    for (const double outcome : y) {
      Point row = at;
      row.insert(row.begin(), outcome);
      const Case one = exact_case(named(name), row);
      for (std::size_t i = 0; i < exact.size(); ++i) exact[i] += i == 0 ? one.value.exact : one.gradient[i].exact;
    }
    Point gradient(at.size());
    expect(name, at, workspace.gradient(at, gradient), relative(exact[0]));
    for (std::size_t i = 0; i < at.size(); ++i) expect(name + " slope", at, gradient[i], relative(exact[i + 1]));
    if (is_pareto) CHECK(workspace.gradient(Point{2.1, 0.8}, gradient) == -kInf);
  }
}

TEST_CASE("densities and distribution functions hold where a link leaves the range") {
  struct Linked {
    std::string name;
    std::size_t argument;
    bool is_chance;
    std::vector<Point> points;
  };
  const std::vector<Linked> table{
      {"chi_square_lpdf", 0, false, {{-748, 3}}},
      {"pareto_lpdf", 0, false, {{748, 2, 3}}},
      {"pareto_lpdf", 1, false, {{2, -748, 3}}},
      {"von_mises_lpdf", 2, false, {{1, 0, -748}, {1, 0, 2}}},
      {"geometric_lpmf", 1, true, {{3, -748}, {3, 748}, {0, 40}}},
      {"lognormal_lcdf", 0, false, {{-748, 0, 1}, {748, 740, 1}}},
      {"exponential_lcdf", 1, false, {{2, -748}, {2, 5}}},
      {"exponential_lccdf", 1, false, {{2, -300}, {2, 5}}},
      {"weibull_lcdf", 2, false, {{2, 3, 748}, {2, 1e-3, -748}}},
      {"weibull_lccdf", 0, false, {{-748, 1e-2, 2}, {748, 1e-2, 2}}},
      {"pareto_lcdf", 0, false, {{748, 2, 1e-2}}},
      {"pareto_lccdf", 1, false, {{2, -748, 3}}},
      {"gamma_lcdf", 2, false, {{2, 3, -748}, {2, 3, 0.5}}},
      {"gamma_lccdf", 0, false, {{-748, 1e-2, 2}}},
      {"inv_gamma_lccdf", 0, false, {{748, 3, 2}}},
      {"beta_lcdf", 0, true, {{-748, 3, 2}, {40, 3, 2}, {748, 3, 1e-2}}},
      {"beta_lccdf", 0, true, {{748, 3, 2}, {0.5, 3, 2}}},
      {"binomial_lcdf", 2, true, {{3, 10, 748}, {0, 10, 748}, {3, 10, -40}}},
      {"poisson_lccdf", 1, false, {{3, -748}, {0, -748}, {3, 1}}},
      {"neg_binomial_2_lcdf", 1, false, {{3, 748, 2}, {0, 748, 2}, {3, 1, 1e9}}},
      {"neg_binomial_2_lccdf", 1, false, {{3, -748, 2}, {3, -748, 1e9}}},
      {"geometric_lcdf", 1, true, {{3, -748}, {3, 40}, {0, 40}}},
      {"geometric_lccdf", 1, true, {{3, 748}, {3, -40}}},
  };
  for (const auto& [name, argument, is_chance, points] : table) {
    const Density density =
        is_chance ? with_link(named(name), argument, kLogistic) : with_link(named(name), argument, kExp);
    std::vector<Case> all;
    all.reserve(points.size());
    for (const Point& point : points) all.push_back(exact_case(density, point));
    check(density, all, std::vector(density.domains.size(), Role::Vector), {"loops", {.strategy = Strategy::Loops}},
          Order::First);
  }
}

TEST_CASE("the gamma densities have their second derivatives and their limits behind a link") {
  for (const char* name : {"gamma_lpdf", "inv_gamma_lpdf"}) {
    const Density density = with_link(named(name), 2, kExp);
    const Evaluator evaluator(density.expression, {Role::Data, Role::Vector, Role::Vector},
                              {.strategy = Strategy::Loops});
    for (const Point& at : {Point{0.7, 2.5, 0.4}, {1, 1e9, 20.72}, {2, 1e-20, -46}, {2, 3, -300}}) {
      const Case exact = exact_case(density, at);
      for (const std::size_t i : {1, 2})
        for (const std::size_t j : {1, 2})
          expect(name, at, evaluator.hessian_rows({at}, i).front()[j], exact.hessian[i][j]);
    }
    for (const Point& at : {Point{1, 1e-306, 5}, {1, 1e-200, 400}})
      expect(name, at, evaluator.values({at}).front(), exact_case(density, at).value);
    CHECK(evaluator.values({{2, 3, 800}, {-1, 3, 0}, {kInf, 3, 0}, {0, 3, 0}}) == Point(4, -kInf));
    for (const double value : evaluator.values({{2, 0, 1}, {2, kInf, 1}, {2, 3, kInf}, {2, 3, kNan}}))
      CHECK(std::isnan(value));
  }
}

TEST_CASE("second derivatives hold on the edge of the domain") {
  struct Edge {
    std::string name;
    Point at;
    std::size_t argument;
    double curvature;
  };
  const std::vector<Edge> edges{
      {"exponential_lpdf", {0, 2}, 1, -0.25},
      {"gamma_lpdf", {0, 1, 2}, 2, -0.25},
      {"gamma_lpdf", {0, 1, 2}, 0, 0},
      {"weibull_lpdf", {0, 1, 2}, 2, 0.25},
      {"weibull_lpdf", {0, 1, 2}, 0, 0},
      {"beta_lpdf", {0, 1, 3}, 0, -2},
      {"beta_lpdf", {0, 1, 2}, 2, -0.25},
      {"normal_lcdf", {kInf, 0, 2}, 2, 0},
      {"cauchy_lpdf", {1e200, 0, 1}, 2, -1},
      {"student_t_lpdf", {1e200, 3, 0, 1}, 3, -3},
      {"bernoulli_lpmf", {0, 0}, 1, -1},
      {"bernoulli_logit_lpmf", {1, kInf}, 1, 0},
      {"binomial_lpmf", {5, 5, 1}, 2, -5},
      {"binomial_logit_lpmf", {0, 5, -kInf}, 2, 0},
      {"poisson_lpmf", {0, 0}, 1, 0},
      {"poisson_log_lpmf", {0, -kInf}, 1, 0},
      {"neg_binomial_2_lpmf", {0, 0, 2}, 1, 0.5},
      {"neg_binomial_2_lpmf", {0, 0, 2}, 2, 0},
      {"neg_binomial_2_log_lpmf", {0, -kInf, 2}, 2, 0},
  };
  for (const auto& [name, at, argument, curvature] : edges) {
    std::vector<Role> roles(at.size(), Role::Data);
    roles[argument] = Role::Vector;
    const Evaluator evaluator(named(name).expression, roles, {.strategy = Strategy::Loops});
    expect(name, at, evaluator.hessian_rows({at}, argument).front()[argument], relative(curvature));
  }
}

TEST_CASE("a mixture component that cannot give the outcome adds nothing to the gradient") {
  for (const Density& density : densities()) {
    if (density.domains.front() == Domain::Line || density.name.ends_with("lccdf")) continue;
    Point point = density.ordinary.front();
    point.front() = -1;
    const Expression mixture = [&](const auto& x) { return logaddexp(density.expression(x), -2); };
    const Evaluator evaluator(mixture, std::vector(point.size(), Role::Vector), {.strategy = Strategy::Loops});
    INFO(density.name);
    CHECK(evaluator.values({point}).front() == -2);
    CHECK(evaluator.gradients({point}).front() == Point(point.size(), 0));
  }
}

}  // namespace vecfuse::test

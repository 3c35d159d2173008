#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/array/graph.hpp"
#include "tests/stats/density_table.hpp"
#include "tests/support/catch.hpp"
#include "vecfuse/parse.hpp"

namespace vecfuse::test {
namespace {

constexpr double kRelativeBound = 1e-12;
constexpr double kSecondOrderBound = 1e-10;
// A result may also be off by what a change this large in the real arguments would make.
constexpr double kArgumentNoise = 4 * std::numeric_limits<double>::epsilon();

bool is_discrete(Domain domain) { return domain == Domain::Count || domain == Domain::Binary; }

// Numbers that are no outcome, or no valid parameter.
std::vector<double> outside(Domain domain, bool is_outcome) {
  using Numbers = std::vector<double>;
  switch (domain) {
    case Domain::Line: return is_outcome ? Numbers{kInf, -kInf} : Numbers{};
    case Domain::Bound: return is_outcome ? Numbers{} : Numbers{kInf, -kInf};
    case Domain::Positive: return {0, -1e-300, -2, kInf, -kInf};
    case Domain::NonNegative: return {-1e-300, -2, kInf, -kInf};
    case Domain::Scale: return {0, -0.0, -2, -kInf};
    case Domain::Rate: return {-1e-300, -2, -kInf};
    case Domain::Unit: return {-1e-300, 1 + 1e-15, 3, kInf, -kInf};
    case Domain::Count: return {-1, 0.5, 1e-300, 3 + 1e-15, 0x1p51 + 0.5, kInf, -kInf};
    case Domain::Binary: return {-1, 0.5, 2, kInf, -kInf};
  }
  return {};
}

// A number, and how far from it a result may be.
struct Target {
  double exact = 0;
  double slack = 0;

  bool admits(double x) const {
    if (std::isnan(exact)) return std::isnan(x);
    return x == exact || (std::isfinite(exact) && std::abs(x - exact) <= slack);
  }
};

Target relative(double exact) { return {exact, kRelativeBound * std::abs(exact)}; }

struct Case {
  Point at;
  Target value;
  std::vector<Target> gradient{};
  std::vector<std::vector<Target>> hessian{};
};

Case exact_case(const Density& density, const Point& at) {
  use_bits_for_derivatives(at);
  const auto exact = [&](const std::vector<std::size_t>& arguments) {
    return static_cast<double>(derivative(density.formula, at, arguments));
  };

  const std::size_t arity = at.size();
  Case result{at, relative(exact({})), std::vector<Target>(arity), std::vector(arity, std::vector<Target>(arity))};
  std::vector<std::size_t> reals;
  for (std::size_t i = 0; i < arity; ++i)
    if (!is_discrete(density.domains[i])) reals.push_back(i);
  for (const std::size_t i : reals) {
    result.gradient[i] = relative(exact({i}));
    for (const std::size_t j : reals)
      if (j <= i) result.hessian[i][j].exact = result.hessian[j][i].exact = exact({i, j});
  }

  // The log of a continuous density crosses 0, where only its absolute error is small.
  if (density.name.ends_with("lpdf")) result.value.slack += 1e-14;
  for (const std::size_t i : reals) {
    result.value.slack += kArgumentNoise * std::abs(at[i] * result.gradient[i].exact);
    for (const std::size_t j : reals) {
      Target& entry = result.hessian[i][j];
      result.gradient[i].slack += kArgumentNoise * std::abs(at[j] * entry.exact);
      const double diagonal =
          std::sqrt(std::abs(result.hessian[i][i].exact)) * std::sqrt(std::abs(result.hessian[j][j].exact));
      entry.slack = kSecondOrderBound * std::max(std::abs(entry.exact), diagonal);
    }
  }
  return result;
}

std::vector<Case> cases(const Density& density) {
  std::vector<Case> all;
  for (const auto& points : {density.ordinary, density.extreme})
    for (const Point& point : points) all.push_back(exact_case(density, point));
  for (const Boundary& boundary : density.boundaries) {
    all.push_back({boundary.at, relative(boundary.value)});
    for (const double slope : boundary.gradient) all.back().gradient.push_back(relative(slope));
  }
  for (std::size_t i = 0; i < density.domains.size(); ++i) {
    Point point = density.ordinary.front();
    point[i] = kNan;
    all.push_back({point, {kNan}});
    for (const double bad : outside(density.domains[i], i == 0)) {
      point[i] = bad;
      all.push_back({point, {i == 0 ? -kInf : kNan}});
    }
  }
  return all;
}

void expect(const std::string& what, const Point& at, double computed, const Target& target) {
  const bool admitted = target.admits(computed);
  if (!admitted) UNSCOPED_INFO(what << " at " << show(at) << ": computed, exact = " << show({computed, target.exact}));
  CHECK(admitted);
}

enum class Order { First, Second };

void check(const Density& density, const std::vector<Case>& all, const std::vector<Role>& roles, const Backend& backend,
           Order order) {
  INFO(density.name << " on " << backend.name);
  const Evaluator evaluator(density.expression, roles, backend.options);
  std::vector<Point> points(all.size());
  std::ranges::transform(all, points.begin(), &Case::at);

  const std::vector<double> values = evaluator.values(points);
  const std::vector<Point> gradients = evaluator.gradients(points);
  for (std::size_t row = 0; row < all.size(); ++row) {
    expect("value", points[row], values[row], all[row].value);
    for (std::size_t i = 0; i < all[row].gradient.size(); ++i)
      if (roles[i] != Role::Data && !std::isnan(all[row].gradient[i].exact))
        expect("slope " + std::to_string(i), points[row], gradients[row][i], all[row].gradient[i]);
  }
  for (std::size_t i = 0; order == Order::Second && i < roles.size(); ++i) {
    const std::vector<Point> rows = evaluator.hessian_rows(points, i);
    for (std::size_t row = 0; row < all.size(); ++row)
      for (std::size_t j = 0; j < all[row].hessian.size(); ++j)
        expect("second derivative " + std::to_string(i) + std::to_string(j), points[row], rows[row][j],
               all[row].hessian[i][j]);
  }
}

double folded(const Density& density, const Point& at) {
  return array::Graph::literal(density.expression({at.begin(), at.end()}));
}

using Sampler = std::function<Point(Draws&)>;

// Counts are data, as in a regression, so that `jit` can choose its cheaper forms.
void check_sample(const Density& density, const Sampler& sampler, Role outcome = Role::Data) {
  constexpr int kCount = 40;
  Draws draws;
  std::vector<Case> all;
  all.reserve(kCount);
  for (int k = 0; k < kCount; ++k) all.push_back(exact_case(density, sampler(draws)));
  for (const Role role : {Role::Vector, Role::Scalar}) {
    std::vector<Role> roles;
    roles.reserve(density.domains.size());
    for (const Domain domain : density.domains) roles.push_back(is_discrete(domain) ? Role::Data : role);
    if (roles.front() != Role::Data) roles.front() = outcome;
    for (const Backend& backend : backends()) check(density, all, roles, backend, Order::First);
  }
}

const Density& named(const std::string& name) { return *std::ranges::find(densities(), name, &Density::name); }

// With a link applied to one argument.
Density with_link(Density density, std::size_t argument, auto link) {
  const auto linked = [=](const auto& function) {
    return [=](auto x) {
      x[argument] = link(x[argument]);
      return function(x);
    };
  };
  density.expression = linked(density.expression);
  density.formula = linked(density.formula);
  return density;
}

constexpr auto kExp = [](const auto& x) { return exp(x); };

// A factor that is up to a few standard deviations from 1 for such a shape or count, and sometimes many.
double scatter(Draws& draws, double shape) {
  return std::exp(draws.sign() * std::min(draws.magnitude(-1, 1.5) / std::sqrt(shape), draws.uniform(1, 9)));
}

double any_shape(Draws& draws) { return draws.sign() > 0 ? draws.magnitude(-1, 2.5) : draws.magnitude(-6, 14); }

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
  check_sample(with_link(named("beta_lpdf"), 0, [](const auto& x) { return logistic(x); }), beta_logit, Role::Vector);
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
  check_sample(named("normal_lcdf"), [](Draws& draws) { return Point{draws.uniform(-20, 9), 0, 1}; });
  for (const double most : {512.0, 1e7}) {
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
    if (density.domains.front() == Domain::Line || density.domains.front() == Domain::Bound) continue;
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

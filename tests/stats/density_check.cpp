#include "tests/stats/density_check.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ir/array/graph.hpp"
#include "tests/support/catch.hpp"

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
    case Domain::Bound: return {kInf, -kInf};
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

}  // namespace

bool Target::admits(double x) const {
  if (std::isnan(exact)) return std::isnan(x);
  return x == exact || (std::isfinite(exact) && std::abs(x - exact) <= slack);
}

Target relative(double exact) { return {exact, kRelativeBound * std::abs(exact)}; }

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
    // The table has the limits of a distribution function. They must not hide a bad parameter.
    if (i == 0 && density.is_tail()) continue;
    for (const double bad : outside(density.domains[i], i == 0)) {
      point[i] = bad;
      all.push_back({point, {i == 0 ? -kInf : kNan}});
      if (!density.is_tail()) continue;
      for (const double outcome : {-kInf, kInf}) {
        all.push_back({point, {kNan}});
        all.back().at.front() = outcome;
      }
    }
  }
  return all;
}

void expect(const std::string& what, const Point& at, double computed, const Target& target) {
  const bool admitted = target.admits(computed);
  if (!admitted) UNSCOPED_INFO(what << " at " << show(at) << ": computed, exact = " << show({computed, target.exact}));
  CHECK(admitted);
}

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

// Counts are data, as in a regression, so that `jit` can choose its cheaper forms.
void check_sample(const Density& density, const Sampler& sampler, Role outcome) {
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

double scatter(Draws& draws, double shape) {
  return std::exp(draws.sign() * std::min(draws.magnitude(-1, 1.5) / std::sqrt(shape), draws.uniform(1, 9)));
}

double any_shape(Draws& draws) { return draws.sign() > 0 ? draws.magnitude(-1, 2.5) : draws.magnitude(-6, 14); }

}  // namespace vecfuse::test

#pragma once

#include "tests/stats/density_table.hpp"

// Holds a row of the table to the bounds of docs/densities.md.
namespace vecfuse::test {

/// A number, and how far from it a result may be.
struct Target {
  bool admits(double x) const;

  double exact = 0;
  double slack = 0;
};

Target relative(double exact);

struct Case {
  Point at;
  Target value;
  std::vector<Target> gradient{};
  std::vector<std::vector<Target>> hessian{};
};

Case exact_case(const Density& density, const Point& at);
/// The row's own points, and arguments outside its domains.
std::vector<Case> cases(const Density& density);

void expect(const std::string& what, const Point& at, double computed, const Target& target);

enum class Order { First, Second };

void check(const Density& density, const std::vector<Case>& all, const std::vector<Role>& roles, const Backend& backend,
           Order order);
/// The value where all arguments are literals.
double folded(const Density& density, const Point& at);

using Sampler = std::function<Point(Draws&)>;

void check_sample(const Density& density, const Sampler& sampler, Role outcome = Role::Data);

const Density& named(const std::string& name);

/// With a link applied to one argument.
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

inline constexpr auto kExp = [](const auto& x) { return exp(x); };
inline constexpr auto kLogistic = [](const auto& x) { return logistic(x); };

/// A factor that is up to a few standard deviations from 1 for such a shape or count, and sometimes many.
double scatter(Draws& draws, double shape);
double any_shape(Draws& draws);

}  // namespace vecfuse::test

// What the distribution functions need beyond the tests of every row of the table.

#include <cmath>

#include "tests/stats/density_check.hpp"
#include "tests/support/catch.hpp"

namespace vecfuse::test {
namespace {

void check_tails(const std::string& family, const Sampler& sampler) {
  constexpr int kCount = 12;
  Draws draws;
  for (const char* ending : {"_lcdf", "_lccdf"}) {
    const Density& density = named(family + ending);
    std::vector<Case> all;
    all.reserve(kCount);
    for (int k = 0; k < kCount; ++k) all.push_back(exact_case(density, sampler(draws)));
    check(density, all, std::vector(density.domains.size(), Role::Vector), {"loops", {.strategy = Strategy::Loops}},
          Order::Second);
  }
}

}  // namespace

TEST_CASE("distribution functions keep their bounds on both sides of each change of method") {
  check_sample(named("normal_lcdf"), [](Draws& draws) { return Point{draws.uniform(-20, 9), 0, 1}; });
  check_tails("exponential", [](Draws& draws) { return Point{draws.magnitude(-4, 2), draws.uniform(0.5, 2)}; });
  check_tails("cauchy", [](Draws& draws) { return Point{draws.sign() * draws.magnitude(-3, 3), 0, 2}; });
  check_tails("student_t", [](Draws& draws) {
    return Point{draws.sign() * draws.magnitude(-2.5, 1.3), draws.magnitude(-1, 4), 0, 1};
  });
  check_tails("neg_binomial_2", [](Draws& draws) {
    const double mu = draws.magnitude(-1, 2);
    return Point{std::floor(mu * draws.uniform(0, 2)), mu, draws.magnitude(-1, 5)};
  });
  check_tails("skew_normal", [](Draws& draws) {
    const double alpha = draws.sign() * draws.magnitude(-0.7, 2);
    return Point{draws.uniform(-4, 4) / std::abs(alpha), 0, 1, alpha};
  });
}

TEST_CASE("an infinite bound of an interval adds nothing to its probability or to any derivative") {
  for (const Density& lcdf : densities()) {
    if (!lcdf.name.ends_with("_lcdf")) continue;
    const Density& lccdf = named(lcdf.name.substr(0, lcdf.name.rfind('_')) + "_lccdf");
    const Point& at = lcdf.ordinary.front();
    const Case lower = exact_case(lcdf, at);
    // The last argument is the other bound.
    for (const auto& [density, bound] : {std::pair(&lcdf, -kInf), std::pair(&lccdf, kInf)}) {
      const Expression interval = [&](std::vector<Value> x) {
        const Value given = lcdf.expression(x);
        x.front() = x.back();
        return bound < 0 ? log_diff_exp(given, lcdf.expression(x)) : log_diff_exp(lcdf.expression(x), given);
      };
      Case expected = exact_case(*density, at);
      expected.at.push_back(bound);
      expected.gradient.emplace_back();
      for (std::size_t i = 0; i < at.size(); ++i) {
        // The upper tail is here a difference, which has the errors of the lower one.
        for (std::size_t j = 0; j < at.size(); ++j) expected.hessian[i][j].slack += lower.hessian[i][j].slack;
        expected.hessian[i].emplace_back();
      }
      expected.hessian.emplace_back(expected.at.size());
      check({.name = density->name, .expression = interval}, {expected}, std::vector(expected.at.size(), Role::Vector),
            {"loops", {.strategy = Strategy::Loops}}, Order::Second);
    }
  }
}

}  // namespace vecfuse::test

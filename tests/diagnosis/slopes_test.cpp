// The cross-check passes only what it has compared, and fails only what is wrong.

#include <string>
#include <vector>

#include "tests/support/catch.hpp"
#include "vecfuse/diagnose.hpp"
#include "vecfuse/vecfuse.hpp"

namespace vecfuse::test {
namespace {

enum class Verdict { Agrees, Differs, Inconclusive };

}  // namespace

TEST_CASE("a slope agrees, differs, or cannot be compared") {
  using enum Verdict;
  const auto [objective, x, verdict] = GENERATE(table<std::string, double, Verdict>({
      // Kinks, and the edges of domains
      {"select(x > 0, x, 0)", 0, Agrees},
      {"max(concat(x, 2 * x, -x))", 0, Agrees},
      {"max(x, 0)^2 + 1500", 0, Agrees},
      {"abs(x) + 1e4", 1e-10, Agrees},
      {"uniform_lpdf(x, 0, 1) + x^2", 1, Agrees},
      {"exponential_lpdf(x, 1) + x * exp(-1e6 * x) * 5", 0, Agrees},
      {"select(x == 0, 0, max(x, 2 * x))", 0, Differs},
      {"select(x == 0, 0, exponential_lpdf(x, 1))", 0, Differs},
      {"select(x < 0, 0, 1)", 0, Differs},
      {"select(x == 1, 5 * x, nan)", 1, Inconclusive},
      {"x^1.1", 0, Inconclusive},
      // Scales
      {"logistic(x - 1.7e9)", 1.7e9 + 0.5, Agrees},
      {"1e9 + x^2", 1, Agrees},
      {"1e12 + 100 * (x - 1e5)^2", 1e5, Agrees},
      {"1e-20 * sin(x)", 1, Agrees},
      {"0 * x", 1, Agrees},
      {"lgamma(1e11 + x) - lgamma(1e11)", 0.3, Agrees},
      {"1e15 + select(x == 1, 1, x)", 1, Inconclusive},
      {"1e-20 * select(x == 1, 1, x)", 1, Inconclusive},
      {"(1e15 + x) - 1e15", 0.3, Inconclusive},
      // Vectors
      {"concat(x, exp(40 * x))", 1, Agrees},
      {"concat(select(x == 1, 1, x), 1e30 * x)", 1, Differs},
      {"concat(x, sqrt(x))", 0, Inconclusive},
  }));
  const CrossCheck check = cross_check({parse("param x\noutput f = " + objective), {}, {x}, {Strategy::Loops}});
  CAPTURE(objective, check.text);
  CHECK(check.agrees == (verdict == Agrees));
  CHECK(check.differs == (verdict == Differs));
  CHECK((check.text.find("not compared") != std::string::npos) == (verdict == Inconclusive));
}

// Here the longest step only just resolves the slope, so the C library's last bit decides whether it can be compared.
TEST_CASE("rounding that may hide a right slope never refutes it") {
  const Program program = parse("param x\noutput f = lgamma(1e12 + x) - lgamma(1e12)");
  for (const double x : {0.1, 0.2, 0.3, 0.4, 0.5, 0.6}) {
    CAPTURE(x);
    CHECK(!cross_check({program, {}, {x}, {Strategy::Loops}}).differs);
  }
}

TEST_CASE("a program without parameters has no gradient to compare") {
  CHECK(cross_check({parse("output f = exp(2)"), {}, {}, {Strategy::Loops}}).agrees);
}

TEST_CASE("one wrong slope is found among too many parameters to move one by one") {
  // M makes calls look costly, so that the elements move in groups, but it takes no time and no memory.
  const Program program =
      parse("data at[K], none[0, M]\nparam a[K]\noutput f = sum(select(a == at, at^2, a^2)) + sum(max(a[:1], 3))");
  const std::vector<double> x(1000, 3);
  std::vector<double> at(x.size(), 0);
  const auto check = [&] {
    return cross_check({program, {{"at", at}, {"none", Array(0, 10'000'000, {})}}, x, {Strategy::Loops}});
  };
  CHECK_THAT(check().text, ContainsSubstring("agrees over 1000 of 1000 parameters"));
  at[777] = 3;
  const CrossCheck wrong = check();
  CHECK(wrong.differs);
  CHECK(wrong.worst_parameter == "a[777]");
}

}  // namespace vecfuse::test

// The rules of docs/numbers.md on zeros, infinities and NaN, in both modes and on every strategy.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "tests/support/catch.hpp"
#include "tests/support/chosen.hpp"
#include "tests/support/entrywise.hpp"

namespace vecfuse::test {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

TEST_CASE("a branch that is not taken adds nothing to a derivative") {
  check_expression("select(x < 1, x, sqrt(x) * y)", 0, 2, 0, {1, 0});
  check_expression("select(x > 0, x, exp(x) / y)", 1000, 0, 1000, {1, 0});
  check_expression("select(y > 0, log(y) * x, 3 * x)", 2, -1, 6, {3, 0});
  check_expression("max(x, log(y) * x)", 2, 0, 2, {1, 0});
  check_expression("min(x, x / y)", 2, 0, 2, {1, 0});
  check_program("data m[N, K], seen[N]\nparam b[K]\noutput f = sum(select(seen, (m @ b)^2, 0))",
                {{"m", Array(3, 2, {1, 2, kNan, kInf, 3, 4})}, {"seen", Vector{1, 0, 1}}}, {1, 1}, 58, {48, 68});
}

TEST_CASE("an element that nothing reads adds nothing to a derivative") {
  check_program("index g[N] into J\nparam a[J], s\noutput f = sum((s * log(a))[g])", {{"g", Vector{1, 1}}, {"J", 3.0}},
                {0, 1, -1, 3}, 0, {0, 6, 0, 0});
  check_program("param a[4], s\noutput f = sum((s / a)[1:3]) + log(a)[1]", {}, {0, 1, 2, kNan, 2}, 3,
                {0, -1, -0.5, 0, 1.5});
  check_program("param a[3]\noutput f = cumsum(log(a))[1]", {}, {1, 1, 0}, 0, {1, 1, 0});
  check_program("param a[3]\noutput f = max(log(a))", {}, {0, 1, 0.5}, 0, {0, 1, 0});
}

TEST_CASE("a guarded product with a matrix hides the rows that were not taken") {
  const Program program = parse("data X[N, K], keep[N]\nparam b[K]\noutput f = sum(select(keep, X @ b, 0))");
  Vector entries(std::size_t{2} * 70, 1);
  Vector keep(70, 1);
  entries[2 * 40 + 1] = kInf;
  keep[40] = 0;
  for (const Options& options : cpu_configurations()) {
    CAPTURE(describe(options));
    Caller caller(Compiled(program, options).bind({{"X", Array(70, 2, entries)}, {"keep", keep}}));
    CHECK(caller.gradient({1, 2}) == Vector{69, 69});
  }
}

TEST_CASE("second derivatives are guarded as well") {
  const Program program = parse("param x[9]\noutput f = sum(select(x < 1, x^3, sqrt(x - 1) * log(x))[:-1])");
  for (const Options& options : cpu_strategies()) {
    CAPTURE(describe(options));
    Caller caller(Compiled(program, options).bind({}));
    check_entries(caller.hvp({0, -1, 0.5, 0, 0, 0, 0, -2, 1}, Vector(9, 1)), {0, -6, 3, 0, 0, 0, 0, -12, 0});
  }
}

TEST_CASE("the infinite slope of a root times an exact zero is zero") {
  check_expression("sqrt(x) + y", 0, 0, 0, {kInf, 1});
  check_expression("sqrt(x * x + y * y)", 0, 0, 0, {0, 0});
  check_expression("0 * sqrt(x) + y", 0, 1, 1, {0, 1});
  check_expression("exp(x)^0.5 + y", -2000, 1, 1, {0, 1});
  check_expression("x^y", 0, 2.5, 0, {0, 0});
  check_expression("x^y", 0, 1, 0, {1, 0});
  check_expression("x^y", 0, 0, 1, {0, 0});
}

TEST_CASE("kinks and ties have their stated slopes") {
  check_expression("abs(x) + abs(y)", 0, -2, 2, {0, -1});
  check_expression("max(x, y)", 2, 2, 2, {0.5, 0.5});
  check_expression("min(x, y)", 2, 2, 2, {0.5, 0.5});
  check_program("param a[4]\noutput f = max(a) - 4 * min(a)", {}, {3, 1, 3, 2}, -1, {0.5, -4, 0.5, 0});
  check_expression("xlogy(0, y) + x", 1, 0, 1, {1, 0});
  check_expression("xlogy(x, y)", 0, 2, 0, {std::log(2.0), 0});
  check_expression("logaddexp(x, y)", -kInf, -kInf, -kInf, {0, 0});
  check_expression("logaddexp(x, y)", 1e50, 1e50, 1e50, {0.5, 0.5});
  check_expression("logaddexp(x, y)", kInf, kInf, kInf);
}

TEST_CASE("NaN is never lost") {
  for (const char* expression : {"max(x, y)", "max(y, x)", "min(x, y)", "min(y, x)", "y + 0 * x", "x - x",
                                 "logaddexp(x, y)", "logaddexp(y, x)", "softplus(x)"}) {
    check_expression(expression, kNan, 1, kNan);
  }
  check_expression("(x != x) + select(x, 2, 0) + (x < y) + (x >= y) + (x == x)", kNan, 1, 3);
  for (std::size_t position = 0; position < 40; position += 13) {
    Vector x(40, 1);
    x[position] = kNan;
    for (const char* reduction : {"max", "min", "logsumexp"}) {
      check_program(fmt::format("param a[40]\noutput f = {}(a)", reduction), {}, x, kNan, {});
    }
  }
}

TEST_CASE("reductions of nothing have their stated values") {
  const auto check_empty = [](const char* expression, double s, double value, const Vector& gradient = {}) {
    check_program(fmt::format("param a[N], s\noutput f = {}", expression), {{"N", 0.0}}, {s}, value, gradient);
  };
  check_empty("sum(a * s)", kInf, 0, {0});
  check_empty("sum(a / s)", 0, 0, {0});
  check_empty("sum(normal_lpdf(a, 0, s))", -1, 0, {0});
  check_empty("sum(normal_lpdf(a, 0, s))", 0, 0, {0});
  check_empty("sum(a + log(s))", 0, 0, {0});
  check_empty("mean(a)", 1, kNan);
  check_empty("max(a * s)", 1, -kInf, {0});
  check_empty("min(a)", 1, kInf);
  check_empty("logsumexp(a + s)", 1, -kInf, {0});
}

TEST_CASE("logsumexp is right at its extremes") {
  const std::string text = "param a[2]\noutput f = logsumexp(a)";
  check_program(text, {}, {0, -40}, std::exp(-40.0), {1, std::exp(-40.0)});
  check_program(text, {}, {1e50, 1e50}, 1e50, {0.5, 0.5});
  check_program(text, {}, {-kInf, 2}, 2, {0, 1});
  check_program(text, {}, {-kInf, -kInf}, -kInf, {0, 0});
  check_program(text, {}, {kInf, 2}, kInf, {});
}

TEST_CASE("optimisations keep extreme values") {
  check_expression("x / y", 1e-200, 1e-200, 1, {1e200, -1e200});
  check_expression("x / y", 0x1p-1074, 0x1p-1030, 0x1p-44);
  check_program("param x, y\noutput f = x / y", {}, {0x1p-1074, 0x1p-1030}, 0x1p-44, {kInf, -0x1p986});
  check_program("data x[N]\nparam y\noutput f = sum(x / y)", {{"x", Vector(32, 0x1p-1074)}}, {0x1p-1030}, 0x1p-39,
                {-0x1p991});
  check_program("data x[2]\nparam y[2]\noutput f = sum(x / y)", {{"x", Vector{0, 0x1p-1074}}}, Vector(2, 0x1p-1030),
                0x1p-44, {0, -0x1p986});
  check_expression("x / y", 0x1p1000, 0x1.8p1023, 0x1p-22 / 3);
  check_expression("x / y", 1, 0, kInf);
  check_expression("x / y", 1, kInf, 0);
  check_expression("(x / y)^2", 1e200, 1e200, 1, {2e-200, -2e-200});
  check_expression("1 / (x + 0) + y", -0.0, 0, kInf);
  check_expression("1 / -x + y", 0, 0, -kInf);
}

TEST_CASE("a divisor at either end of the range still scales sums and scatters") {
  const Program program = parse(R"(
      data y[N], w[N]
      index g[N] into J
      param s
      output f = sum((y / s)^2) + dot(y / s, w) + sum(scatter_add(y / s * w, g)^2))");
  for (const Options& options : cpu_configurations()) {
    for (const double s : {0x1p-1060, 1.0, 0x1p1023}) {
      CAPTURE(describe(options), s);
      const Data data{{"J", 1}, {"y", Vector(40, s / 2)}, {"w", Vector(40, 3)}, {"g", Vector(40, 0)}};
      if (options.strategy == Strategy::Jit) {
        const ir::Plan plan = chosen_plan(program, options, data, Mode::Value);
        CHECK(count_in_loops(plan, ir::Op::Div) == 0);
        CHECK(plan.fallback != nullptr);
      }
      CHECK(Caller(Compiled(program, options).bind(data)).value({s})[0] == 10 + 60 + 3600);
    }
  }
}

/// By reverse mode alone, for programs in which a tangent overflows. Where loops are fused, each speculates.
void check_gradient(const std::string& text, const Data& data, const Vector& x, double value, const Vector& gradient) {
  for (const Options& options : cpu_strategies()) {
    CAPTURE(text, describe(options));
    if (options.strategy == Strategy::Fused || options.strategy == Strategy::Jit)
      CHECK(chosen_plan(parse(text), options, data).fallback != nullptr);
    Caller caller(Compiled(parse(text), options).bind(data));
    check_entries(caller.value(x), {value});
    check_entries(caller.gradient(x), gradient);
    check_entries(caller.vjp(x, {1}), gradient);
  }
}

TEST_CASE("a factor that leaves a sum or waits for an adjoint does not overflow or underflow") {
  check_expression("x / 32 + 0 * y", 1e308, 1, 1e308 / 32, {1.0 / 32, 0});
  check_expression("x / y", 1e308, 1e308, 1, {1e-308, -1e-308});
  check_expression("exp(-y) * exp(x)", 709, 709, 1, {1, -1});
  check_expression("exp(-y) * exp(x) + exp(x - 1) * exp(-y) + exp(-y) + y / 709", 709, 709, 2 + std::exp(-1.0),
                   {1 + std::exp(-1.0), 1.0 / 709 - 1 - std::exp(-1.0)});
  check_gradient("param a, b, x[2]\noutput f = sum(a * (x * (b * x)))", {}, {1e-200, 1e-200, 1e200, 2e200}, 5,
                 {5e200, 5e200, 2e-200, 4e-200});
  check_gradient("param a, b, x[2]\noutput f = sum(a * (x * (b * x)))", {}, {1e200, 1e200, 1e-200, 2e-200}, 5,
                 {5e-200, 5e-200, 2e200, 4e200});
  check_gradient("data y[N]\nparam b\noutput f = 1 / sum(y / b)", {{"y", Vector(20, 1e308)}}, {1e308}, 0.05, {5e-310});
  check_gradient("data y[N]\nindex g[N] into J\nparam u[J]\noutput f = sum(y * exp(u[g]))",
                 {{"y", Vector{1e308, 1e308, 1, 2}}, {"g", Vector{0, 0, 1, 1}}, {"J", 2.0}}, {-705, 0},
                 2 * (1e308 * std::exp(-705.0)) + 3, {2 * (1e308 * std::exp(-705.0)), 3});
}

TEST_CASE("a Hessian-vector product is done again where its factors are extreme") {
  const Program program = parse("param a, b, x[2]\noutput f = sum(a * (x * (b * x)))");
  for (const Options& options : cpu_strategies()) {
    CAPTURE(describe(options));
    CHECK(chosen_plan(program, options, {}, Mode::Hvp).fallback != nullptr);
    check_entries(Caller(Compiled(program, options).bind({})).hvp({1e-200, 1e-200, 1e100, 1}, {0, 0, 1e200, 0}),
                  {2e100, 2e100, 2e-200, 0});
  }
}

TEST_CASE("each slope of a quotient of vectors is right where the other is out of range") {
  const std::string text = "param x[2], y[2], w\noutput f = sum(exp(w) * (x / y))";
  check_gradient(text, {}, {0x1p-1074, 1, 0x1p-1030, 1, 0}, 1 + 0x1p-44, {kInf, 1, -0x1p986, -1, 1 + 0x1p-44});
  check_gradient("data w[2]\nparam x[2], y[2]\noutput f = sum(w * (x / y))", {{"w", Vector{1e-200, 0}}},
                 {1e300, 1, 1e150, 1}, 1e-50, {0, 0, -1e-200, 0});
}

TEST_CASE("a finite function of an infinite value has a finite gradient") {
  check_expression("y / (1 + exp(-x))", -800, 2, 0, {0, 0});
  check_expression("logistic(exp(x)) * y", 800, 2, 2, {0, 1});
  check_expression("xlogy(abs(exp(x)), abs(exp(x))) + y", -800, 2, 2, {0, 1});
  check_expression("exp(-exp(x * y)) + y", 400, 2, 2, {0, 1});
  for (const char* saturating : {"tanh", "erf", "logistic"})
    check_expression(fmt::format("{}((inf - x) / y)", saturating), 1, 2, 1, {0, 0});
  check_expression("log1mexp(normal_lcdf(-inf, x, y)) + x", 1, 2, 1, {1, 0});
  check_expression("exp(normal_lcdf(inf, x, y)) - exp(normal_lcdf(-inf, x, y))", 1, 2, 1, {0, 0});
}

TEST_CASE("an impossible part of a mixture adds nothing to the gradient") {
  for (const char* part : {"gamma_lpdf(z, x, 2)", "weibull_lpdf(z, x, x)", "beta_lpdf(z, x, 2)", "x * log(z)",
                           "poisson_lpmf(2, x * z)", "log(x * z)", "xlogy(x, z)", "normal_lcdf(log(z), x, x)",
                           "normal_lpdf(log(z), x, x)", "binomial_lpmf(1, 3, z / x)"}) {
    for (const char* mixture : {"sum(logaddexp(y, {}))", "N * logsumexp(concat(y, {}))", "sum(log(exp({}) + y + 0))"}) {
      const bool adds = std::string_view(mixture).ends_with("0))");
      check_program("data z[N]\nparam x, y\noutput f = " + fmt::format(fmt::runtime(mixture), part),
                    {{"z", Vector(5, 0)}}, {2.5, 1}, adds ? 0 : 5, {0, 5});
    }
  }
}

TEST_CASE("a mixture has its slope in a weight of 0") {
  const double e = std::exp(1.0);
  check_expression("logaddexp(log(x) + 2, log1p(-x) + y)", 0, 1, 1, {e - 1, 1});
  check_expression("logaddexp(log(x) + 2, log1p(-x) + y)", 1, 3, 2, {1 - e, 0});
  check_expression("logaddexp(bernoulli_lpmf(1, x), y)", 0, -1, -1, {e, 1});
  check_program("param w[2]\noutput f = logsumexp(log(w) + concat(w[0] * 0 + 1, 0))", {}, {0, 1}, 0, {e, 1});
  check_program("param w, b\noutput f = logsumexp(concat(log(w) + 2, log(1 - w) + b))", {}, {0, 1}, 1, {e - 1, 1});
  check_program("index g[2] into 2\nparam w[2]\noutput f = sum(logaddexp(log(w)[g] + 1, 0))", {{"g", Vector{0, 0}}},
                {0, 1}, 0, {2 * e, 0});
  check_expression("logaddexp(select(y > 0, log(x), -inf), y)", 0, 1, 1, {1 / e, 1});
  check_expression("logaddexp(logaddexp(log(x) + 1, log(y) + 2), 0)", 0, 0, 0, {e, e * e});
  for (const char* other : {"softplus(log(x) + y)", "logistic(log(x) + y)", "exp(xlogy(1, x) + y)"})
    check_expression(other, 0, 1, 0, {e, 0});
  for (const Options& options : cpu_strategies()) {
    Caller caller(Compiled(parse("param w, b\noutput f = logaddexp(log(w), b)"), options).bind({}));
    CHECK(std::isnan(caller.hvp({0, 1}, {1, 1})[0]));
  }
}

TEST_CASE("a reciprocal of reciprocals has its slope at 0") {
  check_expression("1 / (1 / x + 1 / y)", 0, 2, 0, {1, 0});
  check_expression("y / (1 + 4 / x)", 0, 2, 0, {0.5, 0});
}

TEST_CASE("a shape or a base that is 1 as written is 1") {
  const double ln2 = std::log(2.0);
  check_expression("gamma_lpdf(0, x / y, 2)", 49, 49, ln2);
  check_expression("weibull_lpdf(0, x / y, 2)", 49, 49, -ln2);
  check_expression("beta_lpdf(0, x / y, 2) + beta_lpdf(1, 2, x / y)", 49, 49, 2 * ln2);
  check_expression("(x / y)^inf", 49, 49, 1);
  check_expression("sqrt(1 - exp(x) / y)", 2.3, std::exp(2.3), 0);
}

TEST_CASE("a function of a scalar ties with the C library's value") {
  const Program program = parse("param x, y, z\noutput f = (2 * log1p(x) == y) + (2 * expm1(x) - z >= 0)");
  for (const Options& options : cpu_strategies()) {
    Caller caller(Compiled(program, options).bind({}));
    for (const double x : Random(1).vector(200, 0, 3)) {
      CAPTURE(describe(options), x);
      CHECK(caller.value({x, 2 * std::log1p(x), 2 * std::expm1(x)}) == Vector{2});
    }
  }
}

TEST_CASE("a function of a vector's largest element ties with that element's") {
  constexpr int kPoints = 3000;  // Two forms of an accurate function may differ at only one point in 500.
  for (const char* function : {"{0}^-3", "{0}^-6", "{0}^7", "{0}^1.5", "beta_lpdf(0.9, {0}, 2)",
                               "gamma_lpdf({0}, 12, 2)", "gamma_lpdf(0.7, 3, exp({0}))", "inv_gamma_lpdf({0}, 3, 2)"}) {
    const auto of = [&](const char* argument) { return fmt::format(fmt::runtime(function), argument); };
    const Program program = parse(fmt::format("param v[4]\noutput f = min(abs({} - {}))", of("v"), of("max(v)")));
    for (const Options& options : cpu_strategies()) {
      CAPTURE(function, describe(options));
      Caller caller(Compiled(program, options).bind({}));
      Random random(1);
      int ties = 0;
      for (int k = 0; k < kPoints; ++k) ties += caller.value(random.vector(4, 0.5, 3))[0] == 0;
      CHECK(ties == kPoints);
    }
  }
}

TEST_CASE("a power that is exact comes out so") {
  const Vector bases{9, 2, 3, 6.25, 0x1p64, 10, 94906265.0 * 94906265, 81, 1e10};
  const Vector exponents{0.5, 11, 30, 1.5, 0x1p-6, 15, 0.5, 0.75, 2};
  const Program program = parse("data y[N]\nparam x[N]\noutput f = x^y");
  for (const Options& options : cpu_configurations()) {
    CAPTURE(describe(options));
    CHECK(Caller(Compiled(program, options).bind({{"y", exponents}})).value(bases) ==
          Vector{3, 2048, 205891132094649, 15.625, 2, 1e15, 94906265, 27, 1e20});
  }
}

TEST_CASE("a quotient of equal numbers is 1, and a running sum ends at the sum") {
  const Vector all_49(20, 49);
  check_program("data t[N]\nparam T\noutput f = sum(t / T - 1)", {{"t", all_49}}, {49}, 0, {-20.0 / 49});
  check_program("data t[N]\nparam T\noutput f = sum(sqrt(1 - t / T))", {{"t", all_49}}, {49}, 0, {kInf});
  check_program("data t[N]\nparam T\noutput f = sum(bernoulli_lpmf(0, t / T))", {{"t", all_49}}, {49}, -kInf, {});
  check_program("data t[N]\nparam T\noutput f = sum(abs(t / T - 1))", {{"t", all_49}}, {49}, 0, {0});
  check_expression("double_exponential_lpdf(x * 3 + y, 0.1 * 3 + 0.7, 0.5)", 0.1, 0.7, 0, {0, 0});
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    check_program("param w[50]\noutput f = sum(cumsum(w) / sum(w) == 1)", {}, Random(seed).vector(50, 1, 2), 1, {});
  }
}

TEST_CASE("a running sum of positive numbers never falls") {
  const Program program = parse("param x[N]\noutput f = cumsum(exp(x))");
  const Vector x = Random(1).vector(1003, -45, 0);
  for (const Options& options : cpu_configurations()) {
    CAPTURE(describe(options));
    CHECK(std::ranges::is_sorted(Caller(Compiled(program, options).bind({{"N", 1003}})).value(x)));
  }
}

TEST_CASE("equal terms cancel") {
  check_program("index g[N] into J\nparam b, u[J]\noutput f = sum(b * u[g] - min(b * u))",
                {{"g", Vector(9, 0)}, {"J", 2.0}}, {0.1, 3, 7}, 0, {});
  check_expression("x * x - y * y", 0.1, 0.1, 0, {0.2, -0.2});
  check_expression("-(x * x) + y * y", 0.1, 0.1, 0, {-0.2, 0.2});
  const Vector tenths(21, 0.1);
  for (const char* term :
       {"x * x - d * d", "x * x + -(d * d)", "x - d", "3 * x - 3 * d", "x * d - d^2", "x^2 - 0.1^2"}) {
    check_program(fmt::format("data d[N]\nparam x[N]\noutput f = sum({})", term), {{"d", tenths}}, tenths, 0, {});
  }
}

}  // namespace
}  // namespace vecfuse::test

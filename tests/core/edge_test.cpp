// The rules of docs/numbers.md on zeros, infinities and NaN, in both modes and on every strategy.

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"

namespace vecfuse::test {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// Entry by entry, by relative error, so that 0 must be 0.
void check_entries(const Vector& actual, const Vector& expected) {
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    CAPTURE(i, actual[i], expected[i]);
    const bool same = actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]));
    CHECK((same || (std::isfinite(expected[i]) && std::abs(actual[i] - expected[i]) <= 1e-13 * std::abs(expected[i]))));
  }
}

/// The value, and the gradient by reverse mode and (where it is finite) by forward mode. No gradient: no check of it.
void check_program(const std::string& text, const Data& data, const Vector& x, double value, const Vector& gradient) {
  const Program program = parse(text);
  const bool finite = std::ranges::all_of(gradient, [](double entry) { return std::isfinite(entry); });
  for (const Options& options : cpu_strategies()) {
    CAPTURE(text, describe(options));
    Caller caller(Compiled(program, options).bind(data));
    check_entries(caller.value(x), {value});
    if (gradient.empty()) continue;
    check_entries(caller.gradient(x), gradient);
    Vector by_forward_mode;
    for (std::size_t i = 0; finite && i < x.size(); ++i) {
      Vector direction(x.size());
      direction[i] = 1;
      by_forward_mode.push_back(caller.jvp(x, direction)[0]);
    }
    if (finite) check_entries(by_forward_mode, gradient);
  }
}

/// An expression in x and y as scalars, as vectors, and as a vector with a scalar.
void check_expression(const std::string& expression, double x, double y, double value, const Vector& slopes = {}) {
  constexpr std::size_t kRows = 19;
  for (const auto& [xs, ys] : {std::pair<std::size_t, std::size_t>{1, 1}, {kRows, kRows}, {kRows, 1}}) {
    const auto repeat = [xs = xs, ys = ys](double first, double second) {
      Vector both(xs, first);
      both.resize(xs + ys, second);
      return both;
    };
    const auto rows = static_cast<double>(xs);
    check_program(
        fmt::format("param x{}, y{}\noutput f = sum({})", xs > 1 ? "[N]" : "", ys > 1 ? "[N]" : "", expression),
        {{"N", rows}}, repeat(x, y), rows * value,
        slopes.empty() ? slopes : repeat(slopes[0], slopes[1] * (ys > 1 ? 1 : rows)));
  }
}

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

TEST_CASE("equal terms cancel") {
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

// What program text means.

#include <fmt/format.h>

#include <clocale>
#include <cmath>
#include <limits>
#include <locale>
#include <numbers>
#include <string>
#include <vector>

#include "tests/lang/repeat.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/unwritten.hpp"
#include "vecfuse/vecfuse.hpp"

using namespace vecfuse;

namespace {

using Numbers = std::vector<double>;
constexpr double kInf = std::numeric_limits<double>::infinity();

Model bound(const Program& program, const Data& data) { return Compiled(program, {Strategy::Arena}).bind(data); }

Numbers first_output(const Program& program, const Data& data = {}, const Numbers& x = {}) {
  const Model model = bound(program, data);
  Numbers values = test::unwritten(model.outputs().front().size);
  Workspace(model).value(0, x, values);
  return test::written(values);
}

Numbers run(const std::string& text, const Data& data = {}, const Numbers& x = {}) {
  return first_output(parse(text), data, x);
}

/// With x = 3, and the data below.
Numbers value_of(const std::string& expression) {
  const Data data{{"v", Numbers{1, 2, 4}}, {"w", Numbers{10, 20}},     {"X", Array(2, 3, {1, 0, 2, 0, 3, 1})},
                  {"e", Numbers{}},        {"g", Numbers{3, 1, 3, 2}}, {"h", Numbers{1, 0}}};
  return run(
      "data v[K], w[N], X[N, K], e[0]\n"
      "index g[M] into K from 1\n"
      "index h[N] into M\n"
      "param x\n"
      "output f = " +
          expression,
      data, {3});
}

void check_all(const std::vector<std::pair<std::string, Numbers>>& cases) {
  for (const auto& [expression, expected] : cases) {
    CAPTURE(expression);
    CHECK(value_of(expression) == expected);
  }
}

}  // namespace

TEST_CASE("operators bind as documented") {
  check_all({
      {"1 + 2 * x", {7}},
      {"(1 + 2) * x", {9}},
      {"10 - x - 2", {5}},
      {"24 / x / 2", {4}},
      {"24 / x * 2", {16}},
      {"-x^2", {-9}},
      {"(-x)^2", {9}},
      {"2^x^2", {512}},
      {"(x + 1)^-1", {0.25}},
      {"2^-x * 16", {2}},
      {"2^-x^2", {1.0 / 512}},
      {"x - -x", {6}},
      {"--x", {3}},
      {"2 * -x + 1", {-5}},
      {"-v[1]^2", {-4}},
      {"x + 1 > 2 * 2", {0}},
      {"(x < 4) < 2", {1}},
      {"not x == 2", {1}},
      {"not not x", {1}},
      {"not 0 and 0", {0}},
      {"1 or x and 0", {1}},
      {"x > 1 and not x > 5", {1}},
      {"concat(x < 3, x <= 3, x > 3, x >= 3, x == 3, x != 3)", {0, 1, 0, 1, 1, 0}},
      {"select(v > 1, v, -x)", {-3, 2, 4}},
  });
}

TEST_CASE("numbers and constants") {
  check_all({
      {"concat(1, .5, 2., 1e-3, 1E+2, 007, 5e-324)", {1, 0.5, 2, 1e-3, 100, 7, 5e-324}},
      {"1e1-1", {9}},
      {"concat(pi, inf, -inf, nan != nan, 1 / -0)", {std::numbers::pi, kInf, -kInf, 1, -kInf}},
      {"K / N + M", {5.5}},
  });
}

TEST_CASE("numbers do not follow the locale") {
  struct DecimalComma : std::numpunct<char> {
   protected:
    char do_decimal_point() const override { return ','; }
  };
  const std::locale before = std::locale::global(std::locale(std::locale::classic(), new DecimalComma));
  std::setlocale(LC_ALL, "de_DE.UTF-8");  // Where the system has it.
  const Numbers values = run("output f = concat(1.5,2)");
  std::locale::global(before);
  CHECK(values == Numbers{1.5, 2});
}

TEST_CASE("matrix products") {
  check_all({
      {"X @ v", {9, 10}},
      {"w @ X", {10, 60, 40}},
      {"2 * X @ v", {18, 20}},
      {"-X @ v", {-9, -10}},
      {"X * x @ v", {27, 30}},
      {"-x * X * 2 / 4 / 3 @ v", {-4.5, -5}},
      {"w @ (X / 2)", {5, 30, 20}},
      {"w @ -X", {-10, -60, -40}},
      {"w @ X * 2", {20, 120, 80}},
      {"w * w @ X", {100, 1200, 600}},
      {"X @ v @ X", {9, 30, 28}},
      {"X @ -v^2", {-33, -28}},
      {"X @ v * w + 1", {91, 201}},
      {"(X @ v)[1]", {10}},
  });
}

TEST_CASE("elements, slices and gathers") {
  check_all({
      {"concat(v[0], v[-1], v[-3], v[K - 1], v[N], v[-1 + K], v[2 * (K - N)])", {1, 4, 1, 4, 4, 4, 4}},
      {"v[1:]", {2, 4}},
      {"v[:-1]", {1, 2}},
      {"v[-2:-1]", {2}},
      {"v[0:N] + w", {11, 22}},
      {"v[N:]", {4}},
      {"v[:]", {1, 2, 4}},
      {"v[1:1]", {}},
      {"v[1:] - v[:-1]", {1, 2}},
      {"v[1:][-1]", {4}},
      {"v[g]", {4, 1, 4, 2}},
      {"v[g][h]", {1, 4}},
      {"cumsum(v)[g][1:]", {1, 7, 3}},
      {"scatter_add(v[g], g)", {1, 2, 8}},
  });
}

TEST_CASE("reductions") {
  check_all({
      {"concat(sum(v), mean(w), dot(v, v), max(v), min(v), logsumexp(v[2:]))", {7, 15, 21, 4, 1, 4}},
      {"concat(sum(x), mean(x), max(x), min(x), logsumexp(x))", {3, 3, 3, 3, 3}},
      {"concat(sum(e), mean(e) != mean(e), max(e), min(e), logsumexp(e))", {0, 1, -kInf, kInf, -kInf}},
      {"concat(max(v, x), min(v, x))", {3, 3, 4, 1, 2, 3}},
  });
}

TEST_CASE("each function name calls the builder's function, with its arguments in order") {
  Builder builder;
  const Value one = builder.param("one");
  const Value a = builder.param("a");
  const Value b = builder.param("b");
  const Value c = builder.param("c");
  const Value d = builder.param("d");
  // One spelling serves as both C++ and program text.
#define VECFUSE_CALLS(...) std::pair(#__VA_ARGS__, concat({__VA_ARGS__}))
  const auto [text, expected] = VECFUSE_CALLS(
      abs(-a), sqrt(a), exp(a), expm1(a), log(a), log1p(a), sin(a), cos(a), tan(a), atan(a), tanh(a), erf(a), erfc(a),
      lgamma(a), digamma(a), logistic(a), softplus(a), logit(a), log1mexp(-a), pow(a, b), logaddexp(a, b), xlogy(a, b),
      lbeta(a, b), normal_lpdf(a, b, c), lognormal_lpdf(a, b, c), student_t_lpdf(a, b, c, d), cauchy_lpdf(a, b, c),
      logistic_lpdf(a, b, c), double_exponential_lpdf(a, b, c), exponential_lpdf(a, b), gamma_lpdf(a, b, c),
      inv_gamma_lpdf(a, b, c), beta_lpdf(a, b, c), weibull_lpdf(a, b, c), uniform_lpdf(b, a, c), normal_lcdf(a, b, c),
      bernoulli_lpmf(one, a), bernoulli_logit_lpmf(one, a), binomial_lpmf(one, d, a), binomial_logit_lpmf(one, d, a),
      poisson_lpmf(d, a), poisson_log_lpmf(d, a), neg_binomial_2_lpmf(d, a, b), neg_binomial_2_log_lpmf(d, a, b));
#undef VECFUSE_CALLS
  builder.output("f", expected);
  const Numbers x{1, 0.3, 1.7, 2.2, 5};
  CHECK(run(fmt::format("param one, a, b, c, d\noutput f = concat({})", text), {}, x) ==
        first_output(builder.build(), {}, x));
}

TEST_CASE("names of functions and keywords are free for values") {
  CHECK(run("param exp, beta, sum\noutput f = exp(exp) + sum(sum) * beta", {}, {0, 2, 3}) == Numbers{7});
  CHECK(run("param data, from\nparam = data * from\nindex = param + 1\noutput output = index", {}, {2, 3}) ==
        Numbers{7});
  CHECK(run("index from[into] into into from 1\ndata data[into]\noutput f = data[from]",
            {{"from", Numbers{2, 1}}, {"data", Numbers{5, 6}}}) == Numbers{6, 5});
  CHECK(run("param android, note, order\noutput f = android + note + order", {}, {1, 2, 3}) == Numbers{6});
}

TEST_CASE("a data scalar may be a size") {
  const Data data{{"N", 3.0}, {"K", 1.0}, {"y", Numbers{1, 2, 4}}};
  CHECK(run("data N, y[N]\noutput f = sum(y) * N", data) == Numbers{21});
  CHECK(run("data y[N], N\noutput f = y[N - 1] * N", data) == Numbers{12});
  CHECK(run("data y[N], K\noutput f = y[K:]", data) == Numbers{2, 4});
  CHECK(run("data K\nparam b[2 * K + 1]\noutput b", data, {7, 8, 9}) == Numbers{7, 8, 9});
}

TEST_CASE("sizes are the same when they are the same sum") {
  CHECK(run("data a[2 * N - 2], b[N - 1 + N - 1], c[(N - 1) * 2]\noutput f = a + b + c",
            {{"N", 2.0}, {"a", Numbers{1, 2}}, {"b", Numbers{3, 4}}, {"c", Numbers{5, 6}}}) == Numbers{9, 12});
}

TEST_CASE("outputs and parameters keep their order") {
  const Program program = parse(
      "data y[N]\nparam z[2]\nparam a\ns = a * 2\noutput s\noutput t = s + 1\n"
      "output u = t\noutput z\noutput y\noutput N");
  const Model model = bound(program, {{"y", Numbers{1, 2, 3}}});
  std::string names;
  for (const Variable& output : model.outputs()) names += fmt::format("{}{} ", output.name, output.size);
  CHECK(names == "s1 t1 u1 z2 y3 N1 ");
  CHECK(model.parameters().at(1).offset == 2);
  Numbers u = test::unwritten(1);
  Workspace(model).value(2, Numbers{0, 0, 4}, u);
  CHECK(u == Numbers{9});
}

TEST_CASE("layout") {
  const std::string end = GENERATE("\n", "\r\n", "\r");
  const std::vector<std::string> lines{"\xEF\xBB\xBF# \u03C3\u00B2 (open",
                                       "",
                                       "\tparam a ,b[ # Latin-1 \xE9",
                                       "2]",
                                       "output f = (a  # )",
                                       "",
                                       "  + sum(",
                                       "b))  # the end"};
  std::string text;
  for (const std::string& line : lines) text += line + end;
  CHECK(run(text, {}, {1, 2, 4}) == Numbers{7});
}

TEST_CASE("nesting up to the limit needs no call stack") {
  CHECK(value_of(repeat("(", 10'000) + "x" + repeat(")", 10'000)) == Numbers{3});
  CHECK(value_of(repeat("-", 10'000) + "x") == Numbers{3});
  CHECK(value_of(repeat("x + 1 * abs(", 10'000) + "x" + repeat(")", 10'000)) == Numbers{30'003});
}

TEST_CASE("long programs") {
  constexpr int kTerms = 100'000;
  std::string text = "param x0\n";
  SECTION("on one line") { text += fmt::format("x{} = x0{}\n", kTerms, repeat(" + x0", kTerms)); }
  SECTION("on many") {
    for (int i = 1; i <= kTerms; ++i) text += fmt::format("x{} = x{} + x0\n", i, i - 1);
  }
  CHECK(run(text + fmt::format("output x{}", kTerms), {}, {1}) == Numbers{kTerms + 1});
}

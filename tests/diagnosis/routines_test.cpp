// Diagnosis of scans, odes, dense algebra and host functions.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "io/json/json.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"
#include "vecfuse/diagnose.hpp"
#include "vecfuse/host.hpp"

namespace vecfuse::test {
namespace {

using Phrases = std::vector<std::string>;
using Steps = std::vector<std::size_t>;

/// Lines are parted by semicolons.
Evaluation evaluation_of(std::string text, const std::string& json, const Vector& x) {
  std::ranges::replace(text, ';', '\n');
  return {parse(text, "m.vf"), io::parse_json(json, "d"), x, {Strategy::Loops}};
}

/// A phrase that starts with `!` must not be there.
void check_text(const std::string& text, const Phrases& phrases) {
  for (const std::string& phrase : phrases) {
    if (phrase.starts_with('!')) {
      CHECK_THAT(text, !ContainsSubstring(phrase.substr(1)));
    } else {
      CHECK_THAT(text, ContainsSubstring(phrase));
    }
  }
}

/// With arrays both unrolled and flat.
void check_cause(const std::string& program, const std::string& json, const Vector& x, const Phrases& phrases) {
  Evaluation evaluation = evaluation_of(program, json, x);
  for (const Strategy strategy : {Strategy::Loops, Strategy::Arena}) {
    CAPTURE(program, to_string(strategy));
    evaluation.options.strategy = strategy;
    check_text(find_non_finite(evaluation, Mode::Gradient).value().text, phrases);
  }
}

std::string series(const std::string& step, const std::string& objective = "sum(scan(step, a, y))") {
  return fmt::format("data y[T];param a;function step(x, e) = {};output f = {}", step, objective);
}

TEST_CASE("a scan's first bad step is named, with its operation and its row") {
  const std::string last = "scan(step, a, y[1:])[-1]";
  check_cause(series("log(x + e)"), R"({"y": [0, 1, -9, 1, -9]})", {1},
              {"m.vf:3:23: log(-9) is NaN, in step 2 of the scan at line 4", "y[2] = -9 (d, row 3)", "!y[1]"});
  // The operation reads only the state, which the row before has made.
  check_cause(series("sqrt(x) + e", last), R"({"y": [5, 3, -9, 1, 1]})", {1},
              {"sqrt(-7) is NaN, in step 2", "y[2] = -9", "!y[1]"});
  check_cause(series("x * a + e", last), R"({"y": [5, 3, "NaN", 1, 1]})", {1},
              {"the data has y[2] = NaN", "4 + NaN is NaN, in step 1"});
  check_cause(series("x * e - x", last), R"({"y": [0, 1e200, 1e200, 2, 2, 2]})", {1},
              {"1e+200 * 1e+200 is Inf, in step 1", "It became NaN here", "Inf - Inf is NaN, in step 2"});
  check_cause(series("x * e", "sum(scan(step, log(-a), y))"), R"({"y": [1, 2, 3]})", {1}, {"log(-1) is NaN\n"});
  check_cause(series("x * e", "sum(log(scan(step, a, y)))"), R"({"y": [1, -2, 3]})", {1},
              {"log(-2) is NaN, at position 1\n", "y[1] = -2"});
  check_cause(series("x * a + sqrt(a - e)"), R"({"y": [0, 0, 1, 0]})", {1},
              {"sqrt(0) is 0 and has the derivative Inf, in step 2", "y[2] = 1"});
}

TEST_CASE("a scan of no steps, of one step or of data alone hides no cause") {
  check_cause(series("x * log(e)", "sum(scan(step, a, y)) + sqrt(a - a)"), R"({"y": []})", {1}, {"partial derivative"});
  check_cause(series("x * log(e)", "sum(scan(step, a, [-1]))"), R"({"y": []})", {1}, {"log(-1) is NaN, in step 0"});
  check_cause(series("log(x + e)", "a * sum(scan(step, 1, y))"), R"({"y": [0, -2]})", {1},
              {"log(-2) is NaN, in step 1"});
  check_cause(series("e", "sum(scan(step, a, y))"), R"({"y": [0, "NaN"]})", {1}, {"the data has y[1] = NaN"});
}

TEST_CASE("a fault that a later step has dropped is not blamed") {
  check_cause(series("select(e == 0, a, x + log(e))", "scan(step, a, y)[-1]"),
              R"({"y": [-1, 1, 1, 0, 1, -2, 1, 1, 1]})", {1}, {"log(-2) is NaN, in step 5"});
  // Each step fails anew.
  check_cause(series("log(e * a)", "scan(step, a, y)[-1]"), R"({"y": [-1, -2, -3]})", {1},
              {"log(-3) is NaN, in step 2"});
}

TEST_CASE("steps are named in batches, in nested scans, and behind indices") {
  const std::string rows = R"({"y": [[1, 1, 1, 1], [1, 1, -9, 1], [1, 1, 1, 1]]})";
  check_cause(
      "data y[M, T];param a;function step(x, e) = x * log(e);output f = sum(scan(step, a * ones(M), y, axis=1))", rows,
      {1}, {"log(-9) is NaN, at position 1, in step 2", "y[1, 2] = -9"});
  const std::string nested =
      "data y[M, T];param a;function inner(x, e, s) = x * log(e * s);"
      "function outer(x, r) = scan(inner, x, r, args=(r[0]))[-1];output f = sum(scan(outer, a, y))";
  check_cause(nested, rows, {1}, {"in step 2 of the scan at line 4, in step 1 of the scan at line 5", "y[1, 2] = -9"});
  const NonFinite found = find_non_finite(evaluation_of(nested, rows, {1})).value();
  CHECK((found.line == 3 && found.position == 0 && found.row == 2));
  CHECK(found.steps == Steps{1, 2});
  CHECK(found.operands == Vector{-9});

  const std::string indexed =
      "index g[T] into J;param w[J];function step(x, k) = x * log(w[k]);output f = sum(scan(step, 1, g))";
  check_cause(indexed, R"({"g": ["b", "b", "a", "b"]})", {-1, 2}, {"log(-1) is NaN, in step 2", R"(g[2] = "a")"});
}

TEST_CASE("a NaN is traced through each operation on arrays in a step") {
  for (const std::string operation :
       {"r.T", "r[:, g]", "reshape(r, 3, 2)", "concat(r[:, 1:], r[:, :1], axis=1)", "cumsum(r, axis=1)",
        "r @ [1, 2, 3]", "scatter_add(r.T, g)", "logsumexp(r, axis=0)", "log_softmax(r, axis=1)",
        "solve(r[:, :2] + 9 * eye(2), r)"}) {
    const std::string program = fmt::format(
        "index g[3] into 3;param A[2, 2, 3];function step(x, r) {{;v = {};return x * 0.5 + sum({});}};"
        "output f = scan(step, 0, A)[-1]",
        operation, "{}");
    const std::string data = R"({"g": [2, 0, 1]})";
    const std::size_t hole = program.find("{}");
    Vector x{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    check_cause(std::string(program).replace(hole, 2, "sqrt(v - v)"), data, x,
                {"sqrt(0) is 0 and has the partial derivative Inf", "in step 0"});
    x[10] = NAN;
    check_cause(std::string(program).replace(hole, 2, "v"), data, x, {"the parameter A[1, 1, 1] is NaN", "in step 1"});
  }
}

TEST_CASE("an infinite slope behind a tangent of 0 is found in its step") {
  const std::string data = R"({"y": [1, 1, 0, 1]})";
  const Phrases phrases{"sqrt(0) is 0 and has the partial derivative Inf, in step 2", "y[2] = 0"};
  check_cause(series("x + sqrt(a - a + e)"), data, {1}, phrases);
  check_cause(series("x * 0.5 + sqrt(x - x + e)"), data, {1}, phrases);
  check_cause(
      "data y[T];param a;function inner(x, k, e) = x * 0.5 + sqrt(x - x + e + k);"
      "function outer(x, e) = scan(inner, x, [1, 0, 1], args=(e))[-1];output f = sum(scan(outer, a, y))",
      data, {1}, {"in step 1 of the scan at line 4, in step 2 of the scan at line 5"});
}

TEST_CASE("a million steps are searched at once") {
  Evaluation evaluation = evaluation_of(
      "data y[T];param a;function step(u, v, e) = v * a, u + log(e);u, v = scan(step, (0, 0), y);output f = u[-1] + "
      "v[-1]",
      "{}", {0.5});
  evaluation.options.strategy = std::nullopt;
  Vector rows(1'000'000, 2);
  rows[7] = -1;
  evaluation.data["y"] = rows;
  const NonFinite found = find_non_finite(evaluation).value();
  CHECK(found.steps == Steps{7});
  CHECK(found.row == 8);
}

TEST_CASE("the jvp and the hvp of a scan are traced") {
  const Evaluation evaluation = evaluation_of(series("x * a + (a - e)^1.5"), R"({"y": [0, 1, 0]})", {1});
  check_text(find_non_finite_along(evaluation, {1}, Mode::Hvp).value().text, {"second derivative Inf, in step 1"});
  check_text(find_non_finite_along(evaluation, {INFINITY}).value().text, {"the direction in a is Inf"});
}

TEST_CASE("a scan's result is probed, and a label inside its step is refused") {
  const Probe found =
      probe(evaluation_of("data y[T];param a;function step(x, e) = x * a + e;h = scan(step, 1, y);output f = h[-1]",
                          R"({"y": [1, 2]})", {3}),
            {"h"}, true)
          .at(0);
  CHECK(found.values == Vector{4, 14});
  CHECK(found.adjoint == Vector{0, 1});

  Builder builder;
  const Value a = builder.param("a");
  const auto step = [&](const std::vector<Value>& states, const std::vector<Value>& rows) {
    builder.label("inside");
    const Value next = log(states[0] + rows[0]);
    builder.label("");
    return std::vector{next};
  };
  builder.output("f", sum(scan(step, {a}, {builder.data("y", Size("T"))})[0]));
  const Evaluation built{builder.build(), {{"y", Vector{0, -1}}}, {1}};
  CHECK_THROWS_WITH(probe(built, {"inside"}), ContainsSubstring("make it one of the step's results"));
  check_text(find_non_finite(built).value().text, {"in 'inside': log(-1) is NaN, in step 1 of the scan\n"});
}

const std::string kDecay = "data t[T];param k;function rate(s, y, speed) = -speed * y;";
/// At k = 0 the state is constant, and only its derivative moves.
const std::string kWave = "data t[T];param k;function rate(s, y) = k * sin(200 * s);";

TEST_CASE("an ode says why it failed") {
  check_cause(
      kDecay + "output f = sum(ode(rate, 1, 0, t, args=(k), max_steps=50))", R"({"t": [0.001, 30]})", {1000},
      {"m.vf:4:16: ode(..., 1, 0, [0.001, 30]) is NaN, at position 1", "because max_steps=50 took it", "t[1] = 30"});
  check_cause(kDecay + "output f = k + sum(ode(rate, 1, 0, t, args=(1)))", R"({"t": [2, 1]})", {1},
              {"because the times must be finite and in order, but 1 follows 2"});
  check_cause(kDecay + "output f = sum(ode(rate, 1, 0, t, args=(log(k))))", R"({"t": [1]})", {-1},
              {"log(-1) is NaN", "!because"});
  // Its rate has an index, a subscript and a scan.
  check_cause(
      "index g[3] into 3;param k[3];function add(x, e) = x * 0.5 + e;"
      "function rate(s, y) = -scan(add, 0, k * y[g])[::-1];output f = sum(ode(rate, k, 0, 50, max_steps=3))",
      R"({"g": [2, 0, 1]})", {1, 2, 3}, {"because max_steps=3"});
}

TEST_CASE("only the failure behind the result is named") {
  check_cause(kDecay +
                  "function run(end) = ode(rate, 1, 0, end, args=(k), max_steps=50);"
                  "output f = select(k < 0, run(-1), run(30))",
              R"({"t": []})", {1000}, {"because max_steps=50", "!in order"});
  check_cause(kDecay +
                  "function step(x, end) = select(end < 0, x, ode(rate, x, 0, end, args=(k), max_steps=50));"
                  "output f = sum(scan(step, 1, t))",
              R"({"t": [0.001, -1, 30, 40]})", {1000}, {"in step 2 of", "and not to 30", "t[2] = 30", "!in order"});
  check_cause(kWave + "output f = select(k < 0, ode(rate, 1, 0, -1), log(k - 1))", R"({"t": []})", {0},
              {"log(-1) is NaN", "!because"});
}

TEST_CASE("an ode that fails only with its derivatives is named") {
  const Phrases phrases{"in that larger system max_steps=50", "and not to 2;"};
  const std::string run = "function run(end) = ode(rate, 1, 0, end, max_steps=50);";
  check_cause(kWave + run + "output f = select(k < 0, run(3), run(2))", R"({"t": []})", {0}, phrases);
  check_cause(kWave + run + "output f = sum(scan(run, (), t))", R"({"t": [0.001, 2]})", {0}, phrases);
  // The first parameter's own sensitivity is easy.
  check_cause(
      "data t[T];param j, k;function rate(s, y) = j + k * sin(200 * s);"
      "function step(x, end) = ode(rate, x, 0, end, max_steps=50);output f = sum(scan(step, 1, t))",
      R"({"t": [0.001, 2, 0.001]})", {1, 0}, {phrases[0], "in step 1 of"});
  const Evaluation evaluation = evaluation_of(kWave + run + "output f = run(2)", R"({"t": []})", {0});
  CHECK(!find_non_finite(evaluation));
  check_text(find_non_finite_along(evaluation, {1}).value().text, phrases);
  const Evaluation squared =
      evaluation_of("param k;function rate(s, y) = k * k * sin(200 * s);" + run + "output f = run(2)", "{}", {0});
  check_text(find_non_finite_along(squared, {1}, Mode::Hvp).value().text, phrases);
}

TEST_CASE("a matrix that cannot be factorised is named, whether it is small or large") {
  const std::string not_positive = "because the matrix is not positive definite, from row 1 on";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"cholesky(A)", not_positive},
      {"solve_positive(A, v)", not_positive},
      {"multi_normal_lpdf(v, v, A)", not_positive},
      {"multi_student_t_lpdf(v, 3, v, A)", not_positive},
      {"lkj_corr_lpdf(A, 2)", not_positive},
      {"wishart_lpdf(eye(K), 9, A)", "because the matrix S is not positive definite"},
      {"inv_wishart_lpdf(A, 9, eye(K))", "because the matrix W is not positive definite"},
      {"kronecker_normal_lpdf(A, -A, eye(K), 0.5)", "the noise make is not positive definite"},
      {"solve(A, v)", "because the matrix is singular"},
      {"inverse(A)", "because the matrix is singular"},
      {"log_determinant(A)", "because the matrix is singular"},
      {"solve_lower(A - eye(K), v)", "is singular: its diagonal has 0 in row 0"},
      {"multi_normal_cholesky_lpdf(v, v, -A)", "is no Cholesky factor: its diagonal has -1 in row 0"},
      {"eigenvectors_sym(eye(K) + (a - 1) * A)[0]", "equal to within rounding"}};
  for (const auto& [call, cause] : cases) {
    for (const char* size : {R"({"K": 2})", R"({"K": 6})"})
      check_cause("data K;param a;v = ones(K);A = a * ones(K, K);output f = sum(" + call + ")", size, {1},
                  {"m.vf:5:16: ", cause});
  }
}

TEST_CASE("a factorisation is not blamed on entries that it does not read") {
  const std::string head = "data A[2, 2];param a;output f = a * sum(";
  check_cause(head + "cholesky(A))", R"({"A": [[1, "NaN"], [2, 1]]})", {1}, {"not positive definite", "!with A"});
  check_cause(head + "cholesky(A))", R"({"A": [[1, "NaN"], ["NaN", 1]]})", {1}, {"the data has A[1, 0] = NaN"});
  check_cause(head + "solve_upper(A, [1, 1]))", R"({"A": [[1, 2], ["NaN", "NaN"]]})", {1}, {"the data has A[1, 1]"});
  check_cause(head + "solve(eye(2) + 1, A)[:, 1])", R"({"A": [["NaN", 2], [1, "NaN"]]})", {1},
              {"the data has A[1, 1]"});
  check_cause("data A[N, 2, 2];param a;output f = sum(cholesky(a * A)[2])",
              R"({"A": [[[-1, 0], [0, 1]], [[1, 0], [0, 1]], [[1, 0], [2, 1]]]})", {1},
              {"from row 1 on", "(d, row 3)"});
}

/// The square root, with the slope multiplied by `factor`.
HostFunction root(double factor) {
  return {.value =
              [](HostInputs x, HostOutput y) {
                std::ranges::transform(x[0].values, y.values.begin(), [](double v) { return std::sqrt(v); });
              },
          .vjp =
              [factor](HostInputs, HostInput y, HostInput cotangent, HostOutputs adjoints) {
                for (std::size_t k = 0; k < y.size(); ++k) adjoints[0][k] = factor * cotangent[k] / (2 * y[k]);
              }};
}

TEST_CASE("a host function is one operation, with or without a jvp") {
  register_function("root", root(1));
  const std::string program = "data y[N];param a;output f = sum(root(a * y))";
  check_cause(program, R"({"y": [1, -4]})", {1}, {"m.vf:3:16: root([1, -4]) is NaN, at position 1", "y[1] = -4"});
  check_cause("data y[N];param a;output f = root(a * y)[1]", R"({"y": ["NaN", "NaN"]})", {1}, {"the data has y[1]"});
  check_cause("data y[N];param a;output f = sum(root(a + y))", R"({"y": [3, -1]})", {1},
              {"root([4, 0]) is 0 and has the vjp Inf, at position 1", "y[1] = -1"});
  check_cause(series("x * 0.5 + root(a + e)"), R"({"y": [3, -1, 3]})", {1}, {"has the vjp Inf, in step 1"});
  check_cause("param a;output f = root(a) + sqrt(a - 1)", "{}", {1},
              {"sqrt(0) is 0 and has the partial derivative Inf"});

  const std::string data = R"({"y": [1, 4]})";
  CHECK(cross_check(evaluation_of(program, data, {2})).agrees);
  register_function("root", root(1.001));
  CHECK(cross_check(evaluation_of(program, data, {2})).differs);
  register_function("root", {.value = root(1).value});
  const CrossCheck check = cross_check(evaluation_of(program, data, {2}));
  CHECK((!check.agrees && !check.differs));
  check_text(check.text, {"fused   agrees", "not compared: ", "the vjp of host function 'root'"});
  unregister_function("root");
}

TEST_CASE("a cross-check passes an ode at any tolerance, and catches a wrong slope in its rate") {
  const auto check = [](const std::string& tolerance, double factor) {
    register_function("square",
                      {.value = [](HostInputs x, HostOutput y) { y[0] = x[0][0] * x[0][0]; },
                       .vjp = [](HostInputs x, HostInput, HostInput cotangent,
                                 HostOutputs adjoints) { adjoints[0][0] = 2 * x[0][0] * cotangent[0]; },
                       .jvp = [factor](HostInputs x, HostInput, HostInputs tangents,
                                       HostOutput slope) { slope[0] = factor * 2 * x[0][0] * tangents[0][0]; }});
    return cross_check(evaluation_of(
        fmt::format(
            "param a[3], b;function rate(t, y) = [(a[0] - a[1] * y[1]) * y[0], (a[2] * y[0] - b) * square(y[1])];"
            "output f = sum(log(ode(rate, [3, 1], 0, [2, 7, 12], rtol={0}, atol={0}))^2)",
            tolerance),
        "{}", {1.1, 0.4, 0.3, 0.9}));
  };
  for (const char* tolerance : {"1e-3", "1e-6", "1e-10", "1e-14"}) {
    CAPTURE(tolerance);
    CHECK(check(tolerance, 1).agrees);
    CHECK(check(tolerance, 1.0001).differs);
  }
  unregister_function("square");
}

}  // namespace
}  // namespace vecfuse::test

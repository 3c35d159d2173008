// Diagnosis of arrays, constraints, densities of vectors, and functions of the text.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "io/json/json.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"
#include "vecfuse/diagnose.hpp"

namespace vecfuse::test {
namespace {

/// Of `A[2, 3]`: each kind of node of the array graph.
const std::vector<std::string> kOperations{
    "A.T",
    "A[1]",
    "A[:, ::-2]",
    "A[None, ..., 1:]",
    "A[:, g]",
    "A[h, g]",
    "A[h[::-1]]",
    "A[:, None, :][h, :, g]",
    "A[1 - arange(2), 2 * arange(2)]",
    "reshape(A, 3, 2)",
    "transpose(broadcast_to(A, 4, 2, 3), 2, 0, 1)",
    "concat(A[:, 1:], A[:, :1], axis=1)",
    "stack(A[1], A[0], axis=1)",
    "A[0][:, None] * A[1]",
    "sum(A, axis=0)",
    "mean(A[:, None], axis=(1, 2), keepdims=true)",
    "max(A, axis=1)",
    "prod(A, axis=0)",
    "logsumexp(A, axis=1)",
    "cumsum(A, axis=1)",
    "cumsum(A)",
    "softmax(A, axis=0)",
    "log_softmax(A, axis=1)",
    "scatter_add(A.T[:2], h[0])",
    "A @ [1, 2, 3]",
    "[1, 2] @ A",
    "A[:, :2] @ A",
    "A[:, None, :] @ stack(A.T, A.T)",
    "categorical_logit_lpmf(g, A)",
    "multinomial_logit_lpmf([1, 0, 2], A)",
    "dirichlet_lpdf([0.25, 0.25, 0.5], A)",
    "ordered_probit_lpmf(g, A[:, 0], cumsum(A[:, 1:], axis=1))",
};

Evaluation of_matrix(const std::string& declaration, const std::string& body, Strategy strategy) {
  return {parse(declaration + " A[2, 3]\nindex g[2] into 3, h[2, 2] into 2\n" + body, "m.vf"),
          io::parse_json(R"({"g": [2, 0], "h": [[1, 0], [1, 1]]})"),
          {},
          {strategy}};
}

/// Lines are parted by semicolons.
Evaluation evaluation_of(std::string text, const std::string& json, const Vector& x) {
  std::ranges::replace(text, ';', '\n');
  return {parse(text, "m.vf"), io::parse_json(json, "d"), x, {Strategy::Loops}};
}

struct Case {
  std::string program;
  std::string data;
  Vector x;
  std::vector<std::string> phrases;
};

void check_causes(const std::vector<Case>& cases) {
  for (const auto& [program, data, x, phrases] : cases) {
    CAPTURE(program);
    const std::string text = find_non_finite(evaluation_of(program, data, x), Mode::Gradient).value().text;
    for (const std::string& phrase : phrases) CHECK_THAT(text, ContainsSubstring(phrase));
  }
}

TEST_CASE("a NaN is traced through each operation on arrays to its own element") {
  for (const std::string& operation : kOperations) {
    // Unrolled data, and a flat parameter that goes by columns.
    for (const bool is_data : {true, false}) {
      Evaluation evaluation = of_matrix(is_data ? "data" : "param(by_columns)", "output v = " + operation,
                                        is_data ? Strategy::Loops : Strategy::Arena);
      int found = 0;
      for (std::size_t at = 0; at < 6; ++at) {
        CAPTURE(operation, is_data, at);
        Vector values{1, 2, 3, 4, 5, 6};
        values[is_data ? at : at % 3 * 2 + at / 3] = std::nan("");
        evaluation.data["A"] = Array(2, 3, values);
        if (!is_data) evaluation.x = values;
        const std::optional<NonFinite> cause = find_non_finite(evaluation);
        if (!cause) continue;
        ++found;
        const std::string element = fmt::format("A[{}, {}]", at / 3, at % 3);
        CHECK_THAT(cause->text, ContainsSubstring(is_data ? "because the data has " + element + " = NaN"
                                                          : "because the parameter " + element + " is NaN"));
      }
      CHECK(found >= 2);
    }
  }
}

TEST_CASE("an infinite slope behind a tangent of 0 is traced through each operation on arrays") {
  for (const std::string& operation : kOperations) {
    CAPTURE(operation);
    Evaluation evaluation = of_matrix("param", "v = " + operation + "\noutput f = sum(sqrt(v - v))", Strategy::Loops);
    evaluation.x = {1, 2, 3, 4, 5, 6};
    CHECK_THAT(find_non_finite(evaluation, Mode::Gradient).value().text,
               ContainsSubstring("m.vf:4:16: sqrt(0) is 0 and has the partial derivative Inf"));
  }
}

TEST_CASE("elements are named by all their indices, with labels") {
  check_causes({
      {"data u[J, 2];index g[N, 2] into J;param a;output f = sum(log(a * u[g]))",
       R"({"u": {"x": [1, 1], "y": [1, -1]}, "g": [["x", "x"], ["y", "x"]]})",
       {1},
       {"log(-1) is NaN, at position [1, 0, 1]", R"(with g[1, 0] = "y" (d, row 2))", R"(with u[1 ("y"), 1] = -1)"}},
      {"param(by_columns) B[2, J];output f = sum(sqrt(B))",
       R"({"J": ["x", "y", "z"]})",
       {1, 1, 1, 1, 0, 1},
       {R"(the gradient of f in B[0, 2 ("z")] is Inf)", R"(the derivative Inf, at position [0, 2 ("z")])"}},
      {"data T[2, 2, 2];param a;output f = sum(log(sum(a * T, axis=2)))",
       R"({"T": [[[1, 1], [1, 1]], [[1, -4], [1, 1]]]})",
       {1},
       {"log(-3) is NaN, at position [1, 0]", "with T[1, 0] = [1, -4] (d, row 2)"}},
      {"param a[2];output f = logsumexp([log(a[0]), a[1] * 10])", "{}", {0, 1e308}, {"1e+308 * 10 is Inf"}},
  });
}

TEST_CASE("the cause of a NaN in a function shows each call") {
  const auto cause = find_non_finite(evaluation_of(
      "function g(v) = log(v);function h(v) = g(v - 1);data y[N];param m[2];output f = sum(h(y[:, None] * m))",
      R"({"y": [4, 1]})", {2, 0.5}));
  CHECK(cause.value().text ==
        "f is NaN. The first operation that made it so:\n"
        "m.vf:1:17: log(-0.5) is NaN, at position [1, 1]\n  function g(v) = log(v)\n                  ^\n"
        "m.vf:2:17: in this call of 'g'\n  function h(v) = g(v - 1)\n                  ^\n"
        "m.vf:5:16: in this call of 'h'\n  output f = sum(h(y[:, None] * m))\n                 ^\n"
        "  with y[1] = 1 (d, row 2)\n");
  CHECK(cause.value().row == 2);
}

TEST_CASE("a constraint's operations are explained in the user's terms") {
  const std::string narrow = "data u;param(lower=1, upper=u) s;";
  check_causes({
      {"param(lower=0) s[2];output f = sum(s)",
       "{}",
       {0, 800},
       {"m.vf:1:16: s, from the free number 800 with lower=0, is Inf, at position 1"}},
      {narrow + "output f = s",
       R"({"u": 0})",
       {0},
       {": s, from the free number 0 with lower=1 and upper=0, which leaves no room, is NaN", "with u = 0 (d)"}},
      {narrow + "output f = 1", R"({"u": 0})", {0}, {": the log-Jacobian of s, from the free number 0 with"}},
      {"param(upper=0) s;output f = s", "{}", {std::nan("")}, {"because the free number s is NaN"}},
      {"param(lower=0) s[2];output f = 1", "{}", {1e308, 1e308}, {"the log-Jacobian of s, a sum of terms from 1e+308"}},
      {"param(lower=0) s;output f = 1e308",
       "{}",
       {1e308},
       {"the objective, 1e+308, plus the log-Jacobian of s, 1e+308,"}},
      {"param(unit_vector) s[2, 2];output f = sum(s)",
       "{}",
       {1, 0, 0, 0},
       {": s, as unit_vector of the free numbers [0, 0], is NaN, at position [1, 0]"}},
      {"param(positive_ordered) s[2];output f = sum(s)",
       "{}",
       {0, 800},
       {"as positive_ordered of the free numbers [0, 800]"}},
      {"param(lower=0) s[2];output f = sum(sqrt(s - 1))",
       "{}",
       {1, 0},
       {"the gradient of f in the free number s[1] is Inf"}},
  });
  Evaluation without = evaluation_of(narrow + "output f = 1", R"({"u": 0})", {0});
  without.options.jacobian = false;
  CHECK(!find_non_finite(without));
}

TEST_CASE("a density of vectors shows the vectors that it was given") {
  check_causes({
      {"data t[N, K];param a[K];output f = sum(dirichlet_lpdf(t, a))",
       R"({"t": [[0.5, 0.5], [0.25, 0.5]]})",
       {1, 2},
       {"dirichlet_lpdf([0.25, 0.5], [1, 2]) is -Inf, at position 1", "with t[1] = [0.25, 0.5] (d, row 2)"}},
      {"data X[N, 2];index y[N] into K;param B[2, K];output f = sum(categorical_lpmf(y, X @ B))",
       R"({"X": [[1, 0], [0, 1]], "y": ["a", "b"]})",
       {0.5, 0.5, 1, 0},
       {R"(categorical_lpmf("b", [1, 0]) is -Inf, at position 1)", R"(with y[1] = "b")", "with X[1] = [0, 1]"}},
      {"data y[N];param c[2];output f = sum(ordered_logistic_lpmf(y, 0, c))",
       R"({"y": [1, 2]})",
       {1, 0},
       {"ordered_logistic_lpmf(1, 0, [1, 0]) is NaN, at position 0"}},
      {"data y[9];param p[9];output f = multinomial_lpmf(y, p)",
       R"({"y": [1, 2, 3, 4, 5, 6, 7, 8, 9]})",
       Vector(9, 1),
       {"multinomial_lpmf([1, 2, 3, 4, 5, 6, 7, 8, ...], [1, 1,", "with y = [1, 2, 3, 4, 5, 6, 7, 8, ...] (d)"}},
      {"param L[2, 2];output f = lkj_corr_cholesky_lpdf(L, 1)",
       "{}",
       {1, 0, 1, 1},
       {"lkj_corr_cholesky_lpdf([[1, 0], [1, 1]], 1) is -Inf"}},
  });
}

TEST_CASE("probes of arrays have shapes, labels and adjoints") {
  Evaluation evaluation = evaluation_of(
      "data X[2, J];param(by_columns) B[2, J];param(lower=1) s;T = (s * X * B).T;output f = sum(T[:, 0]) + 2 * sum(T)",
      R"({"X": [{"y": 1, "x": 2}, {"y": 3, "x": 4}]})", {1, 10, 100, 1000, 0});
  for (const Options& options : cpu_strategies()) {
    evaluation.options = options;
    const std::vector<Probe> probes = probe(evaluation, {"T", "B", "X", "s"}, true);
    CHECK(probes[0].shape == std::vector<std::size_t>{2, 2});
    CHECK(probes[0].levels == std::vector<std::vector<std::string>>{{"x", "y"}, {}});
    CHECK(std::pair(probes[0].values, probes[0].adjoint) == std::pair(Vector{4, 80, 200, 6000}, Vector{3, 2, 3, 2}));
    CHECK(std::pair(probes[1].values, probes[1].adjoint) == std::pair(Vector{1, 100, 10, 1000}, Vector{12, 6, 16, 12}));
    CHECK(probes[2].adjoint == Vector{6, 600, 40, 4000});
    CHECK(std::pair(probes[3].values, probes[3].adjoint) == std::pair(Vector{2}, Vector{6386}));
  }
}

TEST_CASE("a cross-check passes on every constraint, with and without the Jacobians") {
  Evaluation evaluation = evaluation_of(
      "param(lower=0) a;param(lower=-1, upper=a, by_columns) b[2, 2];param(simplex) c[2, 3];param(ordered) d[2];"
      "param(positive_ordered) e[2];param(sum_to_zero) g[3];param(unit_vector) u[2];param(cholesky_factor_corr) L[3, "
      "3];"
      "output f = sum(sin(concat(a, b[0], b[1], d, e, g, u))) + sum(dirichlet_lpdf(c, [2, 3, 4])) + "
      "lkj_corr_cholesky_lpdf(L, 2)",
      "{}", Random(1).vector(20, -1, 1));
  for (const bool jacobian : {true, false}) {
    evaluation.options.jacobian = jacobian;
    const CrossCheck check = cross_check(evaluation);
    CHECK_THAT(check.text,
               ContainsSubstring("in the free numbers, against finite differences\n  agrees over 20 of 20"));
    CHECK(check.agrees);
  }
}

}  // namespace
}  // namespace vecfuse::test

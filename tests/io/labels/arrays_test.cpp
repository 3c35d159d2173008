// Arrays of several axes from JSON, and labels along any of them.

#include <cmath>
#include <string>
#include <vector>

#include "tests/io/bound.hpp"
#include "vecfuse/files.hpp"
#include "vecfuse/host.hpp"

using namespace vecfuse;
using namespace vecfuse::test;

namespace {

using Labels = std::vector<std::string>;

/// The last axis has the groups of `g`.
constexpr const char* kLookUp = "data u[2, M, J]\nindex g[N] into J\noutput v = u[:, :, g]";
constexpr const char* kRows = "g\nCass\nAnoka\n";

}  // namespace

TEST_CASE("an empty array may end at its first empty list, or be left out") {
  const std::string program = "data y[A, B, C]\noutput n = [size(y, 0), size(y, 1), size(y, 2), sum(y)]";
  CHECK(result(program, R"({"y": [[[], [], []], [[], [], []]]})") == Vector{2, 3, 0, 0});
  CHECK(result(program, R"({"y": [[], []], "C": 5})") == Vector{2, 0, 5, 0});
  CHECK(result(program, R"({"y": [], "B": 4, "C": 5})") == Vector{0, 4, 5, 0});
  CHECK(result(program, R"({"y": [], "A": 3, "B": 0, "C": 5})") == Vector{3, 0, 5, 0});
  CHECK(result(program, R"({"A": 3, "B": 4, "C": 0})") == Vector{3, 4, 0, 0});
  check_refused(program, {{R"({"y": [], "A": 1, "B": 1, "C": 1})", "has 0 elements along axis 0, but needs A = 1"},
                          {R"({"y": [[], []]})", "size 'C' is not known"},
                          {R"({"y": [[1]]})", "must be an array with 3 axes, but is a 1 x 1 matrix"},
                          {R"({"y": [[[1, 2]]], "C": 3})", "has 2 elements along axis 2, but needs C = 3"}});
}

TEST_CASE("an index of several axes may have labels") {
  const std::string counts = "index g[A, 2] into J from 1\noutput n = scatter_add(broadcast_to([1, 10], A, 2), g)";
  CHECK(result(counts, R"({"g": [["c", "a"], ["a", "a"], ["b", "c"]]})") == Vector{21, 1, 11});
  CHECK(result(counts, R"({"g": [["c", "a"], ["a", "a"]], "J": ["c", "b", "a"]})") == Vector{1, 0, 21});
  CHECK(result("data u[J]\nindex g into J\noutput v = u[g]", R"({"g": "b", "u": {"b": 2, "a": 1}})") == Vector{2});
  CHECK(result("data u[J]\nindex g[A, 2] into J\noutput v = u[g]",
               R"({"g": {"y": ["a", "b"], "x": ["b", "b"]}, "u": {"b": 2, "a": 1}})") == Vector{2, 2, 1, 2});
  check_refused(counts, {{R"({"g": ["a", "b"]})", "input 'g' needs 2 axes, but its labels have 1"},
                         {R"({"g": [["a", "b"], ["NA", "a"]]})", "at g[1, 0], which looks like a missing value"},
                         {R"({"g": [["a", "b"], ["a", "x"]], "J": ["a", "b"]})", R"(has "x" at g[1, 1], which is not)"},
                         {R"({"g": [[1, 2], [3, 1]], "J": 2})", "has 3 at g[1, 0], which is out of range"},
                         {R"({"g": [[1, 2]], "J": [["a", "b"]]})", "size 'J' has the string"}});
}

TEST_CASE("any axis may be given by label") {
  const std::string keyed = R"({"u": [[{"Cass": 1, "Anoka": 2}], [{"Cass": 3, "Anoka": 4}]]})";
  CHECK(result(kLookUp, files({keyed, kRows})) == Vector{1, 2, 3, 4});
  CHECK(result(kLookUp, files({R"({"u": [[[1, 2]], [[3, 4]]], "J": ["Anoka", "Cass"]})", kRows})) ==
        Vector{2, 1, 4, 3});

  const Data both = files({R"({"u": {"y": [{"b": 1, "a": 2}], "x": [{"b": 3, "a": 4}]}})"});
  CHECK(result("data u[A, 1, B]\noutput u", both) == Vector{4, 3, 2, 1});
  CHECK(bound("data u[A, 1, B]\noutput u", both).levels("B") == Labels{"a", "b"});
  CHECK(result("data u[J, J]\noutput u", R"({"u": {"b": {"a": 1, "b": 2}, "a": {"a": 3, "b": 4}}})") ==
        Vector{3, 4, 1, 2});
}

TEST_CASE("labelled groups are never matched with an axis by a guess") {
  check_refused(kLookUp,
                {{R"({"u": [[[1, 2]], [[3, 4]]]})", "has its entries along axis 2 by position, but nothing states"},
                 {R"({"u": [[{"Cass": 1}], [{"Cass": 3}]]})", R"(has no entry for the group "Anoka")"}},
                {kRows});
  check_refused("data u[J, J]\noutput u", {{R"({"u": {"b": [1, 2], "a": [3, 4]}})", "has its columns by position"}});
  CHECK(result("data u[J, J]\noutput u", R"({"u": {"b": [1, 2], "a": [3, 4]}, "J": ["a", "b"]})") ==
        Vector{3, 4, 1, 2});
  check_refused("data u[N, J], w[J]\noutput v = u @ w",
                {{R"({"u": [{"b": 1, "a": 2}], "w": [1, 2]})", "input 'w' has its entries by position"}});
  CHECK_THAT(files({R"({"u": [{"a": 1, "b": 2}]})", R"({"u": [{"b": 1, "a": 2}]})"}).at("u").defect,
             ContainsSubstring("given twice"));
}

TEST_CASE("work on arrays needs levels where it depends on their order") {
  const std::string head = "index g[N] into J\nparam B[2, J]\n";
  for (const char* body :
       {"output v = B[:, 0]", "output v = B[:, ::-1]", "output v = B.T[1:]", "output v = cumsum(B, axis=1)",
        "output v = cumsum(B)", "output v = reshape(B, 2 * J)", "output v = B * arange(J)",
        "output v = concat(B, B, axis=1)", "output v = categorical_logit_lpmf(1, B)",
        "param(ordered) c[J]\noutput v = c[g]", "param(cholesky_factor_corr) L[J, J]\noutput L",
        "output v = lkj_corr_cholesky_lpdf(B.T @ B, 1)"}) {
    CAPTURE(body);
    CHECK_THROWS_WITH(bound(head + body, files({kRows})), ContainsSubstring("depends on the order of the labels of J"));
    CHECK_NOTHROW(bound(head + body, files({kRows, R"({"J": ["Cass", "Anoka"]})"})));
  }
  for (const char* body :
       {"output v = B[0]", "output v = B.T[g]", "output v = cumsum(B, axis=0)", "output v = softmax(B, axis=1)",
        "output v = concat(B, B)", "output v = categorical_logit_lpmf(g, B[0])", "param(simplex) p[2, J]\noutput p"}) {
    CAPTURE(body);
    CHECK_NOTHROW(bound(head + body, files({kRows})));
  }
}

TEST_CASE("scans, odes, algebra and host functions need levels where they depend on their order") {
  register_function("unknown",
                    {.value = [](HostInputs x, HostOutput y) { std::ranges::copy(x[0].values, y.values.begin()); }});
  const std::string head =
      "index g[N] into J\nparam B[2, J], S[J, J], C[J, 2, 2]\nfunction add(x, e) = x * e + 1\nfunction decay(t, y) = "
      "-y\n"
      "function square(e) = e * e\nfunction turn(x, e) = concat(B[0], e)\nfunction keep(x, e) = x * concat(e, B[0])\n";
  for (const char* body :
       {"output v = scan(add, 0, B[0])", "output v = scan(add, B[:, g[0]], B, axis=1)",
        "output v = ode(decay, 1, 0, B[0])", "output v = sum(scan(turn, concat(0, B[0]), [1, 2]))",
        "output v = cholesky(S)", "output v = solve_lower(S, B[0])", "output v = solve_upper(S, B.T)",
        "output v = eigenvectors_sym(S)", "output v = eigenvalues_sym(S)",
        "output v = sum(log(eigenvalues_sym(S)) * B[0])", "output v = eigenvalues_sym(S)[g]",
        "output v = multi_normal_cholesky_lpdf(B, B[0], S)", "output v = multi_student_t_cholesky_lpdf(B, 3, B[0], S)",
        "param(cov_matrix) V[J, J]\noutput V", "param(corr_matrix) V[J, J]\noutput V",
        "param(cholesky_factor_cov) V[J, J]\noutput V", "output v = unknown(B[0])"}) {
    CAPTURE(body);
    CHECK_THROWS_WITH(bound(head + body, files({kRows})), ContainsSubstring("on the order of the labels of J"));
    CHECK_NOTHROW(bound(head + body, files({kRows, R"({"J": ["Cass", "Anoka"]})"})));
  }
  for (const char* body :
       {"output v = scan(add, B[0], B)", "output v = scan(add, 0, B[0][g])", "output v = scan(square, (), B[0])",
        "output v = ode(decay, B[0], 0, [1, 2])", "output v = sum(scan(keep, concat(0, B[0]), [1, 2]))",
        "output v = cholesky(C)", "output v = solve_lower(C[g[0]], B)", "output v = solve(S, B[0])",
        "output v = solve_positive(S + eye(J), B.T)", "output v = log_determinant(S)",
        "output v = diagonal(inverse(S))", "output v = sum(log(eigenvalues_sym(S)))",
        "output v = multi_normal_lpdf(B, B[0], S)", "output v = wishart_lpdf(S, 5, diag_matrix(B[0]))",
        "output v = lkj_corr_lpdf(S, 2)", "output v = kronecker_normal_lpdf(B, eye(2), S, 1)",
        "param(cov_matrix) V[J, 2, 2]\noutput V", "output v = unknown(B[0][g])"}) {
    CAPTURE(body);
    CHECK_NOTHROW(bound(head + body, files({kRows})));
  }
  unregister_function("unknown");
}

TEST_CASE("ordinal outcomes that are given as labels need their levels") {
  const std::string rows = R"({"y": ["low", "mid", "high"], "c": [0.5, 1], "C": 2})";
  for (const char* head : {"data c[2]\nindex y[N] into 3", "data c[C]\nindex y[N] into C + 1"}) {
    for (const std::string density : {"ordered_logistic_lpmf", "ordered_probit_lpmf"})
      check_refused(head + ("\noutput r = " + density) + "(y, 0, c)", {{rows, density + " depends on the order"}});
  }
  const Vector shares = result("data c[2]\nindex y[N] into 3\noutput r = exp(ordered_logistic_lpmf(y, 0.5, c))",
                               files({rows, R"({"3": ["low", "mid", "high"]})"}));
  const double below_high = 1 / (1 + std::exp(-0.5));
  CHECK(discrepancy(shares, Vector{0.5, below_high - 0.5, 1 - below_high}, 1e-15) == "");
}

TEST_CASE("a point settles the labels and the lengths of all its axes") {
  const Program program = parse("index g[N] into J\nparam(simplex) p[M, J]\noutput v = p[:, g]");
  const Data point = files({R"({"p": [{"Dodge": 0.5, "Cass": 0.375, "Anoka": 0.125}]})"});
  Data data = files({kRows});
  add_sizes_from_point(program, point, data);
  const Model model = Compiled(program, {Strategy::Arena}).bind(data);
  CHECK(model.levels("J") == Labels{"Anoka", "Cass", "Dodge"});
  const Vector x = model.unconstrain(point);
  CHECK(discrepancy(Caller(model).value(x), Vector{0.375, 0.125}, 1e-15) == "");
  CHECK(discrepancy(model.unconstrain(model.constrain(x)), x, 1e-15) == "");

  Data sizes;
  add_sizes_from_point(program, files({R"({"p": [[0, 0, 0]]})"}), sizes, true);
  CHECK(sizes.at("J").values == Vector{4});
}

// Matrices that fail, branches that are not taken, and what becomes a kernel.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"
#include "vecfuse/algebra.hpp"
#include "vecfuse/diagnose.hpp"

namespace vecfuse::test {
namespace {

using Catch::Contains;
using std::size_t;

Data of_order(size_t order) { return {{"K", static_cast<double>(order)}}; }

/// The identity, but for its last entry.
Vector ending_in(size_t order, double last) {
  Vector matrix(order * order);
  for (size_t i = 0; i < order; ++i) matrix[i * (order + 1)] = 1;
  matrix.back() = last;
  return matrix;
}

Caller caller_of(const std::string& text, const Data& data, const Options& options) {
  return Caller(Compiled(parse(text), options).bind(data));
}

size_t count_kernels(const std::string& text, const Data& data) {
  const std::string plan = explain(parse(text), data, Explanation::Plan, {Strategy::Fused}, Mode::Value);
  size_t count = 0;
  for (size_t at = plan.find("= external"); at != std::string::npos; at = plan.find("= external", at + 1)) ++count;
  return count;
}

TEST_CASE("a matrix that cannot be factorised gives no finite result") {
  const auto is_nan = [](double x) { return std::isnan(x); };
  for (const Options& options : cpu_strategies()) {
    for (const size_t order : {2, 9}) {
      CAPTURE(describe(options), order);
      const auto at = [&](const std::string& expression, double last) {
        return caller_of("param A[K, K]\noutput f = " + expression, of_order(order), options)
            .value(ending_in(order, last));
      };
      for (const double last : {-1.0, 0.0, HUGE_VAL, std::nan("")})
        CHECK(std::ranges::all_of(at("cholesky(A)", last), is_nan));
      CHECK(std::ranges::all_of(at("solve_positive(A, ones(K))", -1), is_nan));
      CHECK(std::ranges::all_of(at("eigenvectors_sym(A)", HUGE_VAL), is_nan));
      for (const std::string singular : {"solve(A, ones(K))", "solve_lower(A, ones(K))", "inverse(A)"})
        CHECK(!std::isfinite(at(singular, 0).back()));
      CHECK(at("log_determinant(A)", 0) == Vector{-HUGE_VAL});
      CHECK(at("log_determinant(0 * A)", 1) == Vector{-HUGE_VAL});
      for (const std::string invalid :
           {"multi_normal_lpdf(ones(K), zeros(K), A)", "multi_normal_cholesky_lpdf(ones(K), zeros(K), A)",
            "multi_student_t_lpdf(ones(K), 0, zeros(K), eye(K))", "wishart_lpdf(eye(K), 20, A)",
            "inv_wishart_lpdf(eye(K), K - 1, eye(K))", "lkj_corr_lpdf(eye(K), 0)",
            "kronecker_normal_lpdf(eye(K), A, eye(K), 0.5)", "wishart_lpdf(A * nan, 20, eye(K))"}) {
        CAPTURE(invalid);
        CHECK(is_nan(at(invalid, -1)[0]));
      }
      for (const std::string outside : {"wishart_lpdf(A, 20, eye(K))", "inv_wishart_lpdf(A, 20, eye(K))",
                                        "lkj_corr_lpdf(2 - eye(K), 1)", "lkj_corr_lpdf(2 * eye(K), 2)"}) {
        CAPTURE(outside);
        CHECK(at(outside, -1) == Vector{-HUGE_VAL});
      }
    }
  }
}

TEST_CASE("diagnosis says why a factorisation failed") {
  const auto cause = [](const std::string& expression, size_t order, double last, Mode mode = Mode::Value) {
    const Program program = parse("param A[K, K]\noutput f = " + expression);
    return find_non_finite({program, of_order(order), ending_in(order, last)}, mode).value().text;
  };
  CHECK_THAT(cause("multi_normal_lpdf(ones(K), zeros(K), A)", 9, -1), Contains("not positive definite, from row 8"));
  CHECK_THAT(cause("sum(cholesky(A))", 2, -1), Contains("not positive definite, from row 1"));
  CHECK_THAT(cause("sum(cholesky(stack(eye(K), A)))", 9, -1), Contains("[1, 0, 0]") && Contains("from row 8"));
  CHECK_THAT(cause("sum(inverse(A))", 9, 0), Contains("is singular"));
  CHECK_THAT(cause("sum(eigenvectors_sym(A))", 3, 2, Mode::Gradient), Contains("equal to within rounding"));
}

TEST_CASE("repeated eigenvalues leave no derivative of their vectors, but do of their own sum") {
  for (const Options& options : cpu_strategies()) {
    CAPTURE(describe(options));
    const Vector x = ending_in(3, 2);
    const auto gradient = [&](const std::string& expression) {
      return caller_of("param A[3, 3]\noutput f = " + expression, {}, options).gradient(x);
    };
    CHECK(std::isnan(gradient("sum(eigenvectors_sym(A))")[3]));
    CHECK(discrepancy(gradient("sum(log(eigenvalues_sym(A)))"), ending_in(3, 0.5), 1e-15) == "");
    CHECK(discrepancy(gradient("sum(eigenvectors_sym(A)[:, 2])"), Vector{0, 0, 0, 0, 0, 0, 1, 1, 0}, 1e-15) == "");
  }
}

TEST_CASE("the first of an eigenvector's largest entries is positive") {
  const Vector vectors =
      caller_of("param A[2, 2]\noutput V = eigenvectors_sym(A)", {}, {Strategy::Loops}).value({2, 1, 1, 2});
  CHECK(discrepancy(vectors, moved(Vector(4), {1, 1, -1, 1}, std::sqrt(0.5)), 1e-15) == "");
}

TEST_CASE("a matrix that fails in a branch that is not taken adds nothing to derivatives") {
  const std::string expression =
      GENERATE("sum(cholesky(A) @ A, axis=(1, 2))", "sum(solve(A, A), axis=(1, 2))",
               "sum(solve_lower(A, A), axis=(1, 2))", "sum(inverse(A), axis=(1, 2))", "log_determinant(A)",
               "sum(eigenvectors_sym(A), axis=(1, 2))", "multi_normal_lpdf(diagonal(A), zeros(K), A)",
               "inv_wishart_lpdf(A, 20, A)", "kronecker_normal_lpdf(A, A, A, 0.1)");
  for (const size_t order : {2, 9}) {
    Vector good = Random(order).vector(order * order, -0.1, 0.1);
    for (size_t i = 0; i < order; ++i) good[i * (order + 1)] += 1 + static_cast<double>(i);
    const Vector direction = Random(1).vector(2 * good.size(), -1, 1);
    const Program program =
        parse(fmt::format("data taken[2]\nparam A[2, K, K]\noutput f = sum(select(taken, {}, 0))", expression));
    for (const Options& options : cpu_strategies()) {
      if (options.strategy == Strategy::Jit && order == 2) continue;
      CAPTURE(expression, order, describe(options));
      Caller caller(Compiled(program, options).bind({{"K", static_cast<double>(order)}, {"taken", Vector{1, 0}}}));
      const auto derivatives = [&](const Vector& second) {
        Vector x = good;
        x.insert(x.end(), second.begin(), second.end());
        Vector all = caller.gradient(x);
        for (const Vector& more : {caller.hvp(x, direction), caller.jvp(x, direction)})
          all.insert(all.end(), more.begin(), more.end());
        return all;
      };
      const Vector expected = derivatives(good);
      REQUIRE(std::isfinite(inner_product(expected, expected)));
      for (const double entry : {0.0, HUGE_VAL, std::nan("")})
        CHECK(discrepancy(derivatives(Vector(good.size(), entry)), expected, 1e-12) == "");
    }
  }
}

TEST_CASE("products take their operands as they are stored") {
  const Vector left = Random(1).vector(size_t{20} * 30, -1, 1);
  const Vector right = Random(2).vector(size_t{30} * 12, -1, 1);
  const Data data{{"X", Array(20, 30, left)}};
  Vector by_columns(right.size());
  Vector expected(size_t{20} * 12);
  for (size_t k = 0; k < right.size(); ++k) {
    by_columns[k % 12 * 30 + k / 12] = right[k];
    for (size_t i = 0; i < 20; ++i) expected[i * 12 + k % 12] += left[i * 30 + k / 12] * right[k];
  }
  for (const std::string product : {"X @ W", "(W.T @ X.T).T"}) {
    const std::string text =
        "data X[N, M]\nparam(by_columns) W[M, 12]\nP = " + product + "\noutput f = sum(P^2)\noutput P";
    CAPTURE(text);
    CHECK(count_kernels(text, data) == 1);
    CHECK_THAT(explain(parse(text), data, Explanation::Plan, {Strategy::Fused}, Mode::Value), !Contains("gather"));
    for (const Options& options : cpu_configurations()) {
      Caller caller = caller_of(text, data, options);
      CHECK(discrepancy(caller.value(by_columns, 1), expected, 1e-14) == "");
      const auto value = [&](const Vector& at) { return caller.value(at); };
      CHECK(discrepancy(Vector{inner_product(caller.gradient(by_columns), right)},
                        finite_difference(value, by_columns, right), 1e-7) == "");
    }
  }
}

TEST_CASE("small matrices and data times a vector need no kernel, and a shared matrix is factorised once") {
  const Data data{{"N", 200.0}, {"X", Array(200, 20, Vector(4000, 1))}};
  const auto kernels = [&](const std::string& parameters, const std::string& expression) {
    return count_kernels(fmt::format("data X[N, D]\nparam {}\noutput f = sum({})", parameters, expression), data);
  };
  CHECK(kernels("b[D]", "X @ b") == 0);
  CHECK(kernels("B[D, 3]", "X @ B") == 0);
  CHECK(kernels("B[D, 30]", "X @ B") == 0);
  CHECK(kernels("B[D, 100]", "X @ B") == 1);
  CHECK(kernels("A[N, 4, 4]", "solve(A, cholesky(A)) @ inverse(A)") == 0);
  CHECK(kernels("y[N, 3], S[N, 3, 3]", "multi_normal_lpdf(y, zeros(3), S) + wishart_lpdf(S, 4, eye(3))") == 0);
  CHECK(kernels("S[D, D]", "multi_normal_lpdf(X, zeros(D), S)") == 2);
  CHECK(kernels("S[D, D]", "eigenvectors_sym(S) * eigenvalues_sym(S)") == 1);
}

TEST_CASE("a Kalman filter in a scan gives the density of all its observations") {
  // A random walk that is seen with noise.
  const std::string head = "data y[T, K]\nparam(cov_matrix) Q[K, K], R[K, K]\n";
  const std::string filter = head + R"(function update(m, P, seen) {
      before = P + Q
      gain = solve_positive(before + R, before).T
      return m + gain @ (seen - m), before - gain @ before, multi_normal_lpdf(seen, m, before + R)
    }
    m, P, fit = scan(update, (zeros(K), zeros(K, K)), y)
    output lp = sum(fit))";
  const std::string joint = head + R"(t = arange(T)[:, None, None, None]
    s = arange(T)[:, None]
    all = (1 + min(t, s)) * Q[:, None] + (t == s) * R[:, None]
    output lp = multi_normal_lpdf(reshape(y, T * K), zeros(T * K), reshape(all, T * K, T * K)))";
  for (const size_t order : {2, 4, 9}) {
    const Data data{{"y", Array(10, order, Random(1).vector(10 * order, -1, 1))}};
    const Vector x = Random(2).vector(order * (order + 1), -0.3, 0.3);
    const Vector direction = Random(3).vector(x.size(), -1, 1);
    Caller expected = on_arena(parse(joint), data);
    if (order <= 4) CHECK(count_kernels(filter, data) == 1);  // The scan itself.
    for (const Options& options : cpu_strategies()) {
      CAPTURE(order, describe(options));
      Caller caller = caller_of(filter, data, options);
      CHECK(discrepancy(caller.value(x), expected.value(x), 1e-12) == "");
      CHECK(discrepancy(caller.gradient(x), expected.gradient(x), 1e-11) == "");
      CHECK(discrepancy(caller.hvp(x, direction), expected.hvp(x, direction), 1e-11) == "");
    }
  }
}

TEST_CASE("functions of matrices check their shapes, and are printed as they are parsed") {
  const auto parsed = [](const std::string& expression) {
    return parse("param A[K, K], B[K, P], v[P], s\noutput f = " + expression);
  };
  CHECK_THROWS_WITH(parsed("cholesky(B)"), Contains("cholesky(A) does not take the shapes [K, P]"));
  CHECK_THROWS_WITH(parsed("inverse(s)"), Contains("argument 1 must be a matrix"));
  CHECK_THROWS_WITH(parsed("solve(A, v)"), Contains("solve(A, B) does not take the shapes [K, K] and [P]"));
  CHECK_THROWS_WITH(parsed("solve(A, s)"), Contains("argument 2 must be a vector"));
  CHECK_THROWS_WITH(parsed("eye(s)"), Contains("a size must be made of"));
  CHECK_THROWS_WITH(parsed("cholesky_decompose(A)"), Contains("did you mean 'cholesky'"));
  const std::string text = parsed("kronecker_normal_lpdf(solve_lower(A, B), eye(K), diag_matrix(v), s)").to_text();
  CHECK(parse(text).to_text() == text);
}

}  // namespace
}  // namespace vecfuse::test

// Each function of matrices, in every mode, against plain loops and their finite differences.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <map>
#include <numbers>

#include "tests/stats/naive_algebra.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"

namespace vecfuse::test {
namespace {

using naive::Matrix;
using naive::tabulate;
using std::size_t;
using Matrices = std::vector<Matrix>;

constexpr double kPi = std::numbers::pi;

/// An argument's letter says what it holds. K is the order, and P is 3.
struct Argument {
  Argument(char letter, size_t order) : name(letter) {
    const std::map<std::string, std::string> shapes{{"AGS", "K, K"}, {"T", "P, P"}, {"B", "K, P"}, {"vwz", "K"}};
    for (const auto& [letters, shape] : shapes)
      if (letters.find(letter) != std::string::npos) axes = shape;
    const auto length = [order](char axis) { return axis == 'K' ? order : 3; };
    if (!axes.empty()) rows = length(axes.front());
    if (axes.size() > 1) columns = length(axes.back());
  }

  /// A square matrix is not symmetric, but its lower triangle is that of a positive definite one with distinct
  /// eigenvalues. G has its largest entries off the diagonal, so it needs pivoting.
  double entry(size_t i, size_t j, Random& random) const {
    const double noise = random.uniform(-0.5, 0.5);
    if (axes.empty()) return noise + (name == 'n' ? 42 : 1.5);
    if (axes.size() == 1 || name == 'B') return 2 * noise;
    const bool is_large = j == (name == 'G' ? (i + 1) % rows : i);
    return noise / std::sqrt(rows + 3) + (is_large ? 1.5 + 0.25 * static_cast<double>(i) : 0);
  }

  char name;
  std::string axes;
  size_t rows = 1;
  size_t columns = 1;
};

struct Case {
  std::string expression;
  std::string arguments;  ///< The first is the one whose batch may differ from the others'. z never has a batch.
  Matrix (*reference)(const Matrices&);
};

Matrix number(double value) {
  return tabulate(1, 1, [value](size_t, size_t) { return value; });
}

double squared_distance(const Matrix& deviation, const Matrix& sigma) {
  return trace(transpose(deviation) * solve(sigma, deviation));
}

Matrix normal(const Matrix& deviation, const Matrix& sigma) {
  const auto order = static_cast<double>(sigma.rows);
  return number(-0.5 * (order * std::log(2 * kPi) + log_determinant(sigma) + squared_distance(deviation, sigma)));
}

Matrix student(const Matrix& deviation, const Matrix& sigma, double nu) {
  const auto order = static_cast<double>(sigma.rows);
  return number(std::lgamma((nu + order) / 2) - std::lgamma(nu / 2) - order / 2 * std::log(nu * kPi) -
                log_determinant(sigma) / 2 - (nu + order) / 2 * std::log(1 + squared_distance(deviation, sigma) / nu));
}

double log_wishart_constant(size_t order, double nu) {
  const auto n = static_cast<double>(order);
  double sum = nu * n / 2 * std::numbers::ln2 + n * (n - 1) / 4 * std::log(kPi);
  for (size_t j = 0; j < order; ++j) sum += std::lgamma((nu - static_cast<double>(j)) / 2);
  return sum;
}

Matrix wishart(const Matrix& w, const Matrix& scale, double nu) {
  return number((nu - static_cast<double>(w.rows) - 1) / 2 * log_determinant(w) - trace(solve(scale, w)) / 2 -
                nu / 2 * log_determinant(scale) - log_wishart_constant(w.rows, nu));
}

Matrix inverse_wishart(const Matrix& w, const Matrix& scale, double nu) {
  return number(nu / 2 * log_determinant(scale) - (nu + static_cast<double>(w.rows) + 1) / 2 * log_determinant(w) -
                trace(solve(w, scale)) / 2 - log_wishart_constant(w.rows, nu));
}

/// Of the correlations of a covariance matrix, with the constant of Lewandowski, Kurowicka and Joe's equation 16.
Matrix lkj(const Matrix& sigma, double eta) {
  const size_t order = sigma.rows;
  double sum = (eta - 1) * log_determinant(tabulate(order, order, [&](size_t i, size_t j) {
                 return sigma(i, j) / std::sqrt(sigma(i, i) * sigma(j, j));
               }));
  for (size_t k = 1; k < order; ++k) {
    const auto rest = static_cast<double>(order - k);
    const double shape = eta + (rest - 1) / 2;
    sum -= rest * ((2 * eta - 2 + rest) * std::numbers::ln2 + 2 * std::lgamma(shape) - std::lgamma(2 * shape));
  }
  return number(sum);
}

Matrix kronecker(const Matrix& y, const Matrix& a, const Matrix& b, double noise) {
  const size_t count = y.values.size();
  const auto covariance = [&](size_t p, size_t q) {
    return a(p / b.rows, q / b.rows) * b(p % b.rows, q % b.rows) + (p == q ? noise : 0);
  };
  return normal(tabulate(count, 1, [&](size_t p, size_t) { return y.values[p]; }), tabulate(count, count, covariance));
}

Matrix covariance_of(const Matrix& factor) { return lower(factor) * transpose(lower(factor)); }

Matrix identity_times(size_t order, double scale) {
  return tabulate(order, order, [scale](size_t i, size_t j) { return i == j ? scale : 0; });
}

#define REFERENCE(...) [](const Matrices& x) { return __VA_ARGS__; }

std::vector<Case> cases() {
  return {
      {"A @ B", "AB", REFERENCE(x[0] * x[1])},
      {"A @ z", "Az", REFERENCE(x[0] * x[1])},
      {"z @ A", "Az", REFERENCE(transpose(x[1]) * x[0])},
      {"A @ G", "AG", REFERENCE(x[0] * x[1])},
      {"cholesky(A)", "A", REFERENCE(cholesky(x[0]))},
      {"solve(G, B)", "GB", REFERENCE(solve(x[0], x[1]))},
      {"solve(G, z)", "Gz", REFERENCE(solve(x[0], x[1]))},
      {"solve_lower(A, B)", "AB", REFERENCE(solve(lower(x[0]), x[1]))},
      {"solve_upper(A, B)", "AB", REFERENCE(solve(upper(x[0]), x[1]))},
      {"solve_upper(A, z)", "Az", REFERENCE(solve(upper(x[0]), x[1]))},
      {"solve_positive(A, B)", "AB", REFERENCE(solve(symmetric(x[0]), x[1]))},
      {"inverse(G)", "G", REFERENCE(inverse(x[0]))},
      {"log_determinant(G)", "G", REFERENCE(number(log_determinant(x[0])))},
      {"eigenvalues_sym(A)", "A", REFERENCE(eigh(symmetric(x[0])).values)},
      {"eigenvectors_sym(A)", "A", REFERENCE(eigh(symmetric(x[0])).vectors)},
      {"diagonal(A)", "A", REFERENCE(tabulate(x[0].rows, 1, [&](size_t i, size_t) { return x[0](i, i); }))},
      {"diag_matrix(v) - eye(K)", "v",
       REFERENCE(tabulate(x[0].rows, x[0].rows, [&](size_t i, size_t j) { return i == j ? x[0](i, 0) - 1 : 0; }))},
      {"multi_normal_lpdf(v, w, A)", "Avw", REFERENCE(normal(x[1] - x[2], symmetric(x[0])))},
      {"multi_normal_cholesky_lpdf(v, w, A)", "Avw", REFERENCE(normal(x[1] - x[2], covariance_of(x[0])))},
      {"multi_student_t_lpdf(v, s, w, A)", "Avws", REFERENCE(student(x[1] - x[2], symmetric(x[0]), x[3](0, 0)))},
      {"multi_student_t_cholesky_lpdf(v, s, z, A)", "Avzs",
       REFERENCE(student(x[1] - x[2], covariance_of(x[0]), x[3](0, 0)))},
      {"wishart_lpdf(A, n, S)", "ASn", REFERENCE(wishart(symmetric(x[0]), symmetric(x[1]), x[2](0, 0)))},
      {"inv_wishart_lpdf(A, n, S)", "ASn", REFERENCE(inverse_wishart(symmetric(x[0]), symmetric(x[1]), x[2](0, 0)))},
      {"lkj_corr_lpdf(A / sqrt(diagonal(A)[..., None] * diagonal(A)[..., None, :]), s)", "As",
       REFERENCE(lkj(symmetric(x[0]), x[1](0, 0)))},
      {"kronecker_normal_lpdf(B, A, T, s)", "ABTs",
       REFERENCE(kronecker(x[1], symmetric(x[0]), symmetric(x[2]), x[3](0, 0)))},
      // All the eigenvalues of a factor are equal.
      {"kronecker_normal_lpdf(B, s[..., None, None] * eye(K), T, 0.5)", "sBT",
       REFERENCE(kronecker(x[1], identity_times(x[1].rows, x[0](0, 0)), symmetric(x[2]), 0.5))},
  };
}

#undef REFERENCE

/// The leading axes of the first argument and of the others.
struct Batching {
  std::vector<size_t> first;
  std::vector<size_t> others;
  bool crosses = false;  ///< They are different axes.
};

class Problem {
 public:
  Problem(const Case& tested, size_t order, const Batching& batching) : case_(tested), crosses_(batching.crosses) {
    Random random(order);
    for (const char letter : tested.arguments) {
      const Argument& argument = arguments_.emplace_back(letter, order);
      std::vector<size_t> batch = arguments_.size() == 1 ? batching.first : batching.others;
      if (letter == 'z') batch.clear();
      counts_.push_back(batch.empty() ? 1 : batch[0]);
      std::string axes = fmt::format("{}", fmt::join(batch, ", "));
      axes += (axes.empty() || argument.axes.empty() ? "" : ", ") + argument.axes;
      text += axes.empty() ? fmt::format("param {}\n", letter) : fmt::format("param {}[{}]\n", letter, axes);
      for (size_t k = 0; k < counts_.back() * argument.rows * argument.columns; ++k)
        x.push_back(argument.entry(k / argument.columns % argument.rows, k % argument.columns, random));
    }
    text += fmt::format("result = {}\noutput lp = sum(result^3) / 3\noutput result\n", tested.expression);
  }

  Vector reference(const Vector& at) const {
    const size_t others = counts_.size() > 1 ? counts_[1] : 1;
    const size_t total = crosses_ || counts_[0] == 1 || others == 1 ? counts_[0] * others : others;
    Vector results;
    for (size_t item = 0; item < total; ++item) {
      Matrices operands;
      const double* next = at.data();
      for (const Argument& argument : arguments_) {
        const size_t count = counts_[operands.size()];
        const size_t own = (crosses_ && operands.empty() ? item / others : item) % count;
        Matrix& operand = operands.emplace_back(argument.rows, argument.columns);
        std::copy_n(next + own * operand.values.size(), operand.values.size(), operand.values.begin());
        next += count * operand.values.size();
      }
      std::ranges::copy(case_.reference(operands).values, std::back_inserter(results));
    }
    return results;
  }

  std::string text;
  Vector x;

 private:
  const Case& case_;
  bool crosses_;
  std::vector<Argument> arguments_;
  std::vector<size_t> counts_;
};

/// `jit` takes most of the time, and runs the same kernels.
void check(const Case& tested, size_t order, const Batching& batching, bool with_jit) {
  const Problem problem(tested, order, batching);
  const Vector& x = problem.x;
  const Vector direction = Random(1).vector(x.size(), -1, 1);
  const Vector expected = problem.reference(x);
  const Vector slope = finite_difference([&](const Vector& at) { return problem.reference(at); }, x, direction);
  Vector squares = expected;
  for (double& each : squares) each *= each;
  const Vector cotangent = Random(2).vector(expected.size(), -1, 1);
  const Program program = parse(problem.text);
  for (const Options& options : cpu_strategies()) {
    if (options.strategy == Strategy::Jit && !with_jit) continue;
    CAPTURE(problem.text, order, describe(options));
    Caller caller(Compiled(program, options).bind({{"K", static_cast<double>(order)}, {"P", 3.0}}));
    const auto gradient = [&](const Vector& at) { return caller.gradient(at); };
    CHECK(discrepancy(caller.value(x, 1), expected, 1e-12) == "");
    const Vector tangent = caller.jvp(x, direction, 1);
    CHECK(discrepancy(tangent, slope, 1e-6) == "");
    CHECK(discrepancy(Vector{inner_product(caller.vjp(x, cotangent, 1), direction)},
                      Vector{inner_product(cotangent, tangent)}, 1e-11) == "");
    CHECK(discrepancy(Vector{inner_product(gradient(x), direction)}, Vector{inner_product(squares, tangent)}, 1e-11) ==
          "");
    CHECK(discrepancy(caller.hvp(x, direction), finite_difference(gradient, x, direction), 1e-6) == "");
  }
}

TEST_CASE("functions of one matrix agree with plain loops") {
  for (const Case& tested : cases())
    for (const size_t order : {0, 1, 2, 4, 5, 9, 40}) check(tested, order, {}, order == 2 || order == 9);
}

TEST_CASE("functions of matrices broadcast over their leading axes") {
  for (const Case& tested : cases()) {
    for (const size_t order : {2, 5, 9}) {
      check(tested, order, {{11}, {11}}, order == 2);
      if (tested.arguments.size() == 1) continue;
      check(tested, order, {{}, {20}}, false);
      check(tested, order, {{3}, {}}, false);
      if (order != 5) check(tested, order, {{2, 1}, {9}, true}, false);
    }
    check(tested, 3, {{0}, {0}}, false);
    check(tested, 9, {{0}, {0}}, false);
  }
}

}  // namespace
}  // namespace vecfuse::test

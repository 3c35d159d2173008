// The text of arrays, constraints and functions. Python's tests compare subscripts with NumPy's at random.

#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"

namespace vecfuse::test {
namespace {

constexpr const char* kDeclarations = "data A[N, K], v[K], one\nindex g[M] into N from 1, h[N] into K\nparam s\n";

struct Result {
  std::vector<std::size_t> shape;
  Vector values;

  friend bool operator==(const Result&, const Result&) = default;
};

/// Of the last line, which defines `r`. The program's own text must give the same.
Result result_of(const std::string& lines) {
  const Data data{{"A", Array(2, 3, {1, 2, 3, 4, 5, 6})},
                  {"v", Vector{10, 20, 30}},
                  {"g", Vector{2, 2, 1}},
                  {"h", Vector{2, 0}},
                  {"one", 1}};
  const Program program = parse(kDeclarations + lines + "\noutput r", "m.vf");
  const Model model = Compiled(program, {Strategy::Loops}).bind(data);
  const Result result{model.outputs()[0].shape, Caller(model).value({2})};
  CHECK(on_arena(parse(program.to_text()), data).value({2}) == result.values);
  return result;
}

std::string fault_in(const std::string& lines) {
  try {
    result_of(lines);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

TEST_CASE("arrays in text have NumPy's meaning") {
  const std::vector<std::pair<std::string, Result>> cases{
      {"A * s + v", {{2, 3}, {12, 24, 36, 18, 30, 42}}},
      {"A.T", {{3, 2}, {1, 4, 2, 5, 3, 6}}},
      {"A[-1]", {{3}, {4, 5, 6}}},
      {"A[:, K - 1]", {{2}, {3, 6}}},
      {"A[..., ::-1][:, ::2]", {{2, 2}, {3, 1, 6, 4}}},
      {"A[one, None, one:]", {{1, 2}, {5, 6}}},
      {"A[:, floor(K / 2)]", {{2}, {2, 5}}},
      {"A[g, h[g]]", {{3}, {4, 4, 3}}},
      {"A[g[:2, None], h]", {{2, 2}, {6, 4, 6, 4}}},
      {"A[arange(N), h]", {{2}, {3, 4}}},
      {"v[A[0] - 1]", {{3}, {10, 20, 30}}},
      {"v[[2, 0]]", {{2}, {30, 10}}},
      {"A[None][:, g, ..., h[g]]", {{3, 1}, {4, 4, 3}}},
      {"[[s, 1], [v[0], -s]] @ [1, 2]", {{2}, {4, 6}}},
      {"dot(A, A.T)", {{2, 2}, {14, 32, 32, 77}}},
      {"v @ v", {{}, {1400}}},
      {"-A / s @ v", {{2}, {-70, -160}}},
      {"sum(A, axis=-1, keepdims=True)", {{2, 1}, {6, 15}}},
      {"max(A, axis=(0, 1)) + min(A, 3)[1]", {{3}, {9, 9, 9}}},
      {"prod(A, axis=0)", {{3}, {4, 10, 18}}},
      {"variance(A, axis=1)", {{2}, {1, 1}}},
      {"cumsum(A)", {{6}, {1, 3, 6, 10, 15, 21}}},
      {"concat(zeros(N, 1), A[:, 1:], axis=1)", {{2, 3}, {0, 2, 3, 0, 5, 6}}},
      {"concat([v, s])", {{4}, {10, 20, 30, 2}}},
      {"stack([v, A[0]], axis=1)", {{3, 2}, {10, 1, 20, 2, 30, 3}}},
      {"reshape(A, (K, -1))", {{3, 2}, {1, 2, 3, 4, 5, 6}}},
      {"reshape(A, 3, 2)[2]", {{2}, {5, 6}}},
      {"transpose(A[None], 2, 0, 1)[0]", {{1, 2}, {1, 4}}},
      {"broadcast_to(s, size(A, 0)) * size(A)", {{2}, {12, 12}}},
      {"scatter_add(A[g], g)", {{2, 3}, {1, 2, 3, 8, 10, 12}}},
      {"arange(1, K) + ones(K - 1)", {{2}, {2, 3}}},
  };
  for (const auto& [expression, expected] : cases) {
    CAPTURE(expression);
    CHECK(result_of("r = " + expression) == expected);
  }
}

TEST_CASE("a wrong use of an array is named, with its place") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"r = A + A.T", "m.vf:4:7: the shapes [N, K] and [K, N] do not match"},
      {"r = A[0, 0, 0]", "m.vf:4:6: an array of shape [N, K] cannot take 3 subscripts"},
      {"r = A[:, 3]", "m.vf:4:6: element 3 is out of range for axis 1 of an array of shape [N, K], with K = 3"},
      {"r = v[A[1] - 2]", "m.vf:4:6: the subscript comes to 3, but must be a whole number from 0 to below 3"},
      {"r = (s * ones(1, K))[A[0] - 1]", "the subscript comes to 1"},
      {"r = v[one - 2::-1]", "is out of range"},
      {"r = v[2:one - 2:-1]", "is out of range"},
      {"r = A[0, A[0] / 2]", "the subscript comes to 0.5"},
      {"r = A[arange(N) - 1, h]", "the subscript comes to -1"},
      {"r = v[(v > 10 and v < 30)[::-1]]", "a condition cannot pick elements"},
      {"r = v[A[0].T]", "'A' is not a size or an index"},
      {"r = v[v > 10]", "a condition cannot pick elements"},
      {"r = A[g, h]", "the shapes [M] and [N] of the indices do not match"},
      {"r = A[:, g]", "index 'g' points into vectors of size N, but axis 1 of"},
      {"r = sum(A, 1)", "an axis is named, as in sum(v, axis=0)"},
      {"r = sum(A, axis=2)", "an array of shape [N, K] has no axis 2"},
      {"r = exp(A, axis=0)", "exp(x) takes no axis"},
      {"r = softmax(A)", "needs an axis"},
      {"r = reshape(A, K, K)", "cannot be reshaped to [K, K], with K = 3, N = 2"},
      {"r = concat(A, A.T)", "an array of shape [N, K] and an array of shape [K, N] cannot be joined along axis 0"},
      {"r = zeros(s)", "a size must be made of size names"},
      {"r = dirichlet_lpdf(A.T, v)", "does not take the shapes [K, N] and [K]"},
      {"r = categorical_lpmf(g, v)", "there are K categories, but the index points into N"},
      {"param(simplex) r", "m.vf:4:16: parameter 'r' is a scalar, but simplex needs a vector"},
      {"param(simplx) r[K]", "m.vf:4:7: unknown constraint 'simplx'"},
      {"param(lower=v) r[N]", "is a vector of size N, but its bound is a vector of size K"},
      {"param(lower=1, upper=0) r", "needs a lower bound below its upper bound"},
      {"param(ordered, lower=0) r[K]", "takes neither bounds nor by_columns"},
  };
  for (const auto& [lines, cause] : cases) {
    CAPTURE(lines);
    CHECK_THAT(fault_in(lines), ContainsSubstring(cause));
  }
}

TEST_CASE("functions take values, indices and sizes, and have names and results of their own") {
  CHECK(result_of("function f(x, by) = x[by] * s\nr = f(A, g)[:, 0] + f(v, h)[0]").values == Vector{68, 68, 62});
  CHECK(result_of("function head(x, n) = x[:n]\nr = head(head(v, K - 1), 1)").values == Vector{10});
  CHECK(result_of("function f(v) {\n  s = v[1:]  # hides the parameter\n\n  return s, size(s)\n}\na, n = f(A[0])\nr = "
                  "a * s + zeros(n) + v[0]")
            .values == Vector{14, 16});
  CHECK(result_of("function two() { return 2 }\nr, other = two(), 3").values == Vector{2});
  // A later function changes no earlier one.
  CHECK(result_of("function f(x) = abs(x)\nfunction abs(x) = f(x) + 1\nr = abs(-s) * f(-s)").values == Vector{6});
  // No word is reserved.
  CHECK(result_of("function = 1\nreturn, None = 2, 0\naxis = function + return\nlower = v[None]\nr = lower * axis")
            .values == Vector{30});
}

TEST_CASE("a fault in a function shows each call") {
  CHECK(
      fault_in("function f(x) = x + v\nfunction outer(x) = 2 * f(x)\nr = outer(v) + outer(A.T)") ==
      "m.vf:4:19: the shapes [K, N] and [K] do not match; shapes line up from their last axes, so give the vector new "
      "ones, as in v[:, None]\n  function f(x) = x + v\n                    ^\n"
      "m.vf:5:25: in this call of 'f'\n  function outer(x) = 2 * f(x)\n                          ^\n"
      "m.vf:6:16: in this call of 'outer'\n  r = outer(v) + outer(A.T)\n                 ^");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"function f(x) = x[5]\nr = f(v)", "m.vf:4:18: in f, called at line 5: element 5 is out of range"},
      {"function f(x) = f(x)", "m.vf:4:17: a function cannot call itself"},
      {"function f(x) = x + late\nlate = 1", "'late' is used before its definition on line 5"},
      {"function f(x) = x + * 2", "m.vf:4:21: expected a value"},
      {"function f(x, x) = x", "'x' is already defined in this function"},
      {"function f(x) {\n  y = x\n}", "must end with a line 'return ...'"},
      {"function f(x) {\n  param y\n}", "holds only lines 'name = ...'"},
      {"function f(x) = x\nfunction f(y) = y", "already defined on line 4"},
      {"function f(x) = x\nr = f(1, 2)", "takes 1 argument, found 2"},
      {"function f(x) = x, x\nr = f(1) + 1", "'f' has 2 results"},
      {"function f(x) = x, x\nr = f(1)", "1 name on the left, but 2 values on the right"},
      {"function f(x) {\n  y = x\n  return y\n}\nr = f(1) + y", "unknown name 'y'"},
  };
  for (const auto& [lines, cause] : cases) {
    CAPTURE(lines);
    CHECK_THAT(fault_in(lines), ContainsSubstring(cause));
  }
}

TEST_CASE("calls that double at each level, or nest too deeply, meet a limit") {
  const auto levels = [](int count, const char* body) {
    std::string text = "function f0(x) = x" + std::string(20'000, ' ') + "\n";
    for (int k = 1; k <= count; ++k)
      text += fmt::format("function f{}(x) = ", k) + fmt::format(fmt::runtime(body), k - 1) + "\n";
    return text + fmt::format("r = f{}(s)", count);
  };
  CHECK_THAT(fault_in(levels(30, "f{0}(f{0}(x))")), ContainsSubstring("the program is too large"));
  CHECK(result_of(levels(39, "f{}(x) + 1")).values == Vector{41});
  CHECK_THAT(fault_in(levels(40, "f{}(x)")), ContainsSubstring("nested more than 40 levels"));
}

}  // namespace
}  // namespace vecfuse::test

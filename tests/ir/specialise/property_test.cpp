// Seeded random regressions on seeded random data: the rewritten program against the plain one.

#include <algorithm>
#include <cmath>
#include <map>

#include "tests/ir/specialise/rewritten.hpp"

namespace vecfuse::test {
namespace {

class RandomRegression {
 public:
  explicit RandomRegression(std::uint64_t seed) : random_(seed), rows_(40 + random_.below(400)) {}

  std::string text() {
    std::string lines =
        "data x0[N], x1[N], x2[N], y[N], count[N], w[N], seen[N], X[N, K]\n"
        "index g[N] into J\nindex h[N] into H\nindex p[N] into N\n"
        "param a, b, c, u[J], v[J], t[H], beta[K]\noutput f = " +
        likelihood();
    return random_.below(3) == 0 ? lines + " + " + likelihood() : lines;
  }

  Data data() {
    const std::size_t columns = random_.below(4) == 0 ? 14 : random_.below(4);
    const std::size_t groups = 1 + random_.below(12);
    Data data{{"X", Array(rows_, columns, column(rows_ * columns))},
              {"y", column(rows_)},
              {"count", random_.indices(rows_, 2)},
              {"w", moved(Vector(rows_, 2), column(rows_), 0.5)},
              {"seen", random_.indices(rows_, 1 + random_.below(3))},
              {"g", random_.indices(rows_, groups)},
              {"h", random_.indices(rows_, 3)},
              {"p", random_.indices(rows_, rows_)},
              {"J", static_cast<double>(groups + random_.below(2))},
              {"H", 3.0}};
    for (const char* name : {"x0", "x1", "x2"}) data[name] = column(rows_);
    return data;
  }

 private:
  /// All different, of few values, or constant.
  Vector column(std::size_t length) {
    const std::size_t kind = random_.below(8);
    const double constant = 0.5 * static_cast<double>(random_.below(3));
    if (kind == 0) return random_.vector(length, constant, constant);
    return kind < 4 ? random_.indices(length, kind + 1) : random_.vector(length, -1, 1);
  }

  /// Each `$` becomes a predictor, `#` a column and `?` a coefficient.
  std::string one_of(const std::vector<std::string>& forms, int depth = 0) {
    std::string result;
    for (const char letter : forms[random_.below(forms.size())]) {
      switch (letter) {
        case '$': result += predictor(depth); break;
        case '#': result += one_of({"x0", "x1", "x2"}); break;
        case '?': result += one_of({"a", "b", "c", "exp(a)", "u[g]", "v[g]", "t[h]"}); break;
        default: result += letter;
      }
    }
    return result;
  }

  std::string predictor(int depth) {
    if (depth == 0) return one_of({"(? * #)", "(? * #)", "(# / (1 + ?^2))", "u[g]", "(X @ beta)", "(? + #)"});
    return one_of({"($ + $)", "($ + $)", "($ - $)", "($ + ?)", "(? * $)", "($ * #)", "(-$)", "($ / w)", "$[p]",
                   "tanh($)", "select(seen, $, $)", "(cumsum($) / N)", "concat(a, $[1:])"},
                  depth - 1);
  }

  std::string likelihood() {
    const std::string scale = one_of({"exp(c)", "exp(c)", "2", "w", "exp(c) * w", "exp(v[g])"});
    const std::string rows =
        one_of({"normal_lpdf(y, $, " + scale + ")", "normal_lpdf(y, $, " + scale + ")",
                "(((y - $) / (" + scale + "))^2 - c)", "bernoulli_logit_lpmf(count, $)",
                "poisson_log_lpmf(count, tanh($))", "poisson_log_lpmf(count, log(w) + tanh($) + ?)", "(y * sin($))"},
               static_cast<int>(random_.below(3)));
    return one_of({"sum(" + rows + ")", "sum(" + rows + ")", "sum(w * " + rows + ")", "-mean(" + rows + ")",
                   "sum(select(seen, " + rows + ", 0))", "sum(select(seen, ? * #, " + rows + "))"});
  }

  Random random_;
  std::size_t rows_;
};

TEST_CASE("rewritten programs agree with plain ones") {
  constexpr std::uint64_t kPrograms = 600;
  std::map<std::string, std::uint64_t> reached;
  for (std::uint64_t seed = 0; seed < kPrograms; ++seed) {
    RandomRegression regression(seed);
    const std::string text = regression.text();
    const Data data = regression.data();
    const Program program = parse(text);
    const std::string rewrites = rewrites_of(program, data);
    CAPTURE(seed, text, rewrites);
    if (rewrites == "none") continue;
    for (const char* kind : {"QR factor", "groups", "merged", "leaves out", "in every row"})
      reached[kind] += rewrites.find(kind) != std::string::npos;
    const Options options = seed % 24 == 0 ? fastest() : Options{seed % 2 == 0 ? Strategy::Fused : Strategy::Loops};
    check_every_mode(program, data, options, seeded_point(program, data, seed), 1e-11);
  }
  for (const auto& [kind, count] : reached) {
    CAPTURE(kind);
    CHECK(count >= kPrograms / 20);
  }
}

}  // namespace
}  // namespace vecfuse::test

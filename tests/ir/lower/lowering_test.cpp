// What lowering chooses, and how often.

#include "api/state.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"
#include "vecfuse/diagnose.hpp"

namespace vecfuse::test {
namespace {

constexpr const char* kMixture =
    "data y[N]\nparam(simplex) w[K]\nparam mu[K]\nparam(lower=0) sigma[K]\n"
    "output lp = sum(logsumexp(log(w) + normal_lpdf(y[:, None], mu, sigma), axis=1))";

TEST_CASE("sizes are polynomials, which may be divided and rounded down") {
  const Size n("N");
  const Size k("K");
  CHECK((n - 1) * (k + 2) == k * n + 2 * n - k - 2);
  CHECK((2 * k * n * n).to_string() == "2 * K * N * N");
  CHECK(quotient(4 * n + 7, 2) == 2 * n + 3);
  CHECK((quotient(n + 1, 2) * k).names() == std::vector<std::string>{"K", "N"});
  for (std::int64_t value = 0; value < 9; ++value) {
    const ir::SizeValues values{{"N", value}, {"K", 3}};
    CHECK(ir::evaluate(quotient(n * (n - 1), 2), values) == value * (value - 1) / 2);
    CHECK(ir::evaluate(quotient(quotient(k * n - 5, 3), 2), values) == (3 * value + 1) / 6 - 1);
  }
  CHECK_FALSE(ir::never_negative(quotient(n - 5, 2)));
  CHECK_THROWS_WITH(ir::evaluate(n * n, {{"N", 1'000'000'000}}), ContainsSubstring("too large"));
}

TEST_CASE("braces in C++ hold a shape or a list of axes") {
  Builder builder;
  const Value v = builder.param("v", {2, 3, 4});
  CHECK(builder.param("s", {}).shape().empty());
  CHECK(builder.data("d", {3}).shape() == Shape{3});
  CHECK(sum(v, Axis{0, 1}).shape() == Shape{4});
  CHECK(sum(v, Axis({1}, true)).shape() == Shape{2, 1, 4});
  CHECK_THROWS_WITH(subscript(v, {Subscript::by(-1)}), ContainsSubstring("only a literal counts from the end"));
}

TEST_CASE("a short axis is one pass over the rows, with nothing of their size stored") {
  const auto scratch = [](const std::string& text, std::size_t rows, std::size_t length) {
    Random random(1);
    const Data data{{"y", random.vector(rows, -1, 1)},
                    {"X", Array(rows, 5, random.vector(5 * rows, -1, 1))},
                    {"c", random.indices(rows, length)},
                    {"K", static_cast<double>(length)}};
    Workspace workspace(Compiled(parse(text), {Strategy::Fused}).bind(data));
    workspace.prepare(Mode::Gradient);
    return workspace.scratch_bytes();
  };
  const std::string logit = "data X[N, D]\nindex c[N] into K\nparam B[D, K]\noutput lp = sum(";
  for (const std::string& text : {std::string(kMixture), logit + "categorical_logit_lpmf(c, X @ B))",
                                  logit + "log_softmax(X @ B, axis=1)[arange(N), c])"}) {
    for (const std::size_t length : {3, 20}) {
      CAPTURE(text, length);
      CHECK(scratch(text, 1000, length) == scratch(text, 5000, length));
    }
  }
}

TEST_CASE("a category is picked from the rows of a table without a copy of each row") {
  for (const auto& [rows, length] : {std::pair{2, 5}, {40, 5}, {40, 300}, {4000, 300}}) {
    Random random(1);
    const Data data{{"z", random.indices(rows, 10)}, {"w", random.indices(rows, length)}, {"V", length}};
    const auto bound = [&](const std::string& terms) {
      const std::string text =
          "index z[N] into 10, w[N] into V\nparam b[10, V]\np = softmax(b, axis=1)\nq = 1 * p\noutput f = sum(";
      return Compiled(parse(text + terms + ")"), {Strategy::Loops}).bind(data);
    };
    const Model plain = bound("log_softmax(b, axis=1)[z, w]");
    const Vector x = random.vector(plain.dimension(), -1, 1);
    for (const char* terms : {"categorical_logit_lpmf(w, b[z])", "categorical_lpmf(w, p[z])",
                              "categorical_lpmf(w, q[z])", "log(p[z][arange(N), w])"}) {
      CAPTURE(rows, length, terms);
      const Model model = bound(terms);
      CHECK(discrepancy(Caller(model).value(x), Caller(plain).value(x), 1e-13) == "");
      CHECK(discrepancy(Caller(model).gradient(x), Caller(plain).gradient(x), 1e-13) == "");
      Workspace workspace(model);
      workspace.prepare(Mode::Gradient);
      CHECK(workspace.scratch_bytes() < sizeof(double) * 4000 * 300);
    }
  }
}

TEST_CASE("a program is lowered once for each length of its unrolled axes") {
  const api::CompiledProgram compiled(parse(kMixture), {Strategy::Loops});
  const auto state = [&](std::int64_t rows, std::int64_t length) {
    return &compiled.for_sizes({{"N", rows}, {"K", length}});
  };
  CHECK(state(1000, 3) == state(70'000, 3));
  CHECK(state(1000, 3) != state(1000, 4));
  CHECK(state(1000, 70) == state(3000, 120));
  CHECK(state(1000, 70) != state(1000, 130));

  const api::CompiledProgram vectors(parse("data X[N, K]\nparam b[K], s\noutput f = sum(exp(s * X @ b))"), {});
  CHECK(&vectors.for_sizes({{"N", 5}, {"K", 2}}) == &vectors.for_sizes({{"N", 500}, {"K", 3}}));
}

TEST_CASE("data has an adjoint where it also makes a subscript, or is a scaled matrix") {
  const Program program =
      parse("data t[2], X[2, 2]\nparam v[2]\nA = 2 * X\noutput f = dot(v[t - 1], t) + sum(A @ v + 3 * X @ v)");
  const std::vector<Probe> probes =
      probe({program, {{"t", Vector{2, 1}}, {"X", Array(2, 2, {1, 2, 3, 4})}}, {5, 7}}, {"t", "A", "X"}, true);
  CHECK(probes[0].adjoint == Vector{7, 5});
  CHECK(probes[1].adjoint == Vector{5, 7, 5, 7});
  CHECK(probes[2].adjoint == Vector{25, 35, 25, 35});
}

TEST_CASE("a program that unrolling would make very long is flattened") {
  std::string text = "param a[N, K]\nv0 = a * sum(a, axis=0)\n";
  for (int k = 1; k <= 1000; ++k) text += "v" + std::to_string(k) + " = sin(v" + std::to_string(k - 1) + ")\n";
  const Program program = parse(text + "output f = sum(v1000)");
  const auto nodes = [&](std::int64_t length) {
    return ir::ProgramAccess::lowered(program, {{{"N", 1000}, {"K", length}}})->program.nodes.size();
  };
  CHECK(nodes(4) > 4000);
  CHECK(nodes(40) < 1100);
}

}  // namespace
}  // namespace vecfuse::test

// vecfuse/diagnose.hpp, and the same in C.

#include <array>
#include <cmath>
#include <limits>
#include <string>

#include "io/files.hpp"
#include "io/json/json.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/harness.hpp"
#include "vecfuse.h"
#include "vecfuse/diagnose.hpp"

namespace vecfuse::test {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();

/// Row 3 of the file is empty, so that rows and positions differ.
constexpr const char* kRows = "y,g\n4,b\n\n-1,a\n0,b\n";
constexpr const char* kHead = "data y[N]\nindex g[N] into J\nparam a[J], b\n";

Evaluation evaluation_of(const std::string& body, const Vector& x, const Options& options = {Strategy::Loops}) {
  Data data = io::parse_data(kRows, "d.csv");
  data["J"] = Array::labels({"a", "b"});
  return {parse(kHead + body, "m.vf"), data, x, options};
}

void check_contains(const std::string& text, const std::vector<std::string>& phrases) {
  for (const std::string& phrase : phrases) CHECK_THAT(text, ContainsSubstring(phrase));
}

TEST_CASE("a probe has a name's value and adjoint, also where folding has left no node for it") {
  const std::string body =
      "m = a[g] * b\nsame = a[g] * b\nminus = -m\nk = 3\nunused = y + b\n"
      "output f = sum((y + minus)^2) + k * sum(same) + b^2";
  for (const Options& options : cpu_strategies()) {
    const auto probes = probe(evaluation_of(body, {1, 0.5, 2}, options),
                              {"m", "same", "minus", "k", "unused", "y", "a", "f", "m"}, true);
    REQUIRE(probes.size() == 8);
    const std::vector<std::pair<Vector, Vector>> expected{
        {{1, 2, 1}, {-6, 6, 2}}, {{1, 2, 1}, {3, 3, 3}},    {{-1, -2, -1}, {6, -6, -2}}, {{3}, {4}},
        {{6, 1, 2}, {0, 0, 0}},  {{4, -1, 0}, {6, -6, -2}}, {{1, 0.5}, {18, 4}},         {{35}, {1}}};
    for (std::size_t k = 0; k < probes.size(); ++k) {
      CAPTURE(describe(options), probes[k].name);
      CHECK(std::pair(probes[k].values, probes[k].adjoint) == expected[k]);
    }
    CHECK(probes[6].labels == std::vector<std::string>{"a", "b"});
  }
  CHECK_THROWS_WITH(probe(evaluation_of(body, {1, 1, 1}), {"minsu"}), ContainsSubstring("did you mean 'minus'"));
  CHECK_THROWS_WITH(probe(evaluation_of(body, {1, 1, 1}), {"g"}), ContainsSubstring("no value 'g'"));
  CHECK_THROWS_WITH(probe(evaluation_of(body, {1}), {"m"}, true), "'x' has 1 elements, but needs 3");
}

TEST_CASE("a probe is the same whichever others are asked for") {
  const Program program = parse("data y[N]\nparam x\ns = exp(x)\noutput f = sum(normal_lpdf(y, 0, s))");
  for (const double x : {-800.0, 720.0}) {
    const Evaluation evaluation{program, {{"y", Vector{0}}}, {x}, {Strategy::Loops}};
    CHECK(probe(evaluation, {"x"}, true).at(0).adjoint == Vector{-1});
    CHECK(probe(evaluation, {"s", "x"}, true).at(1).adjoint == Vector{-1});
  }
}

TEST_CASE("a value that is not finite is traced to its first operation, row and operands") {
  for (const Options& options : cpu_strategies()) {
    const auto found = find_non_finite(evaluation_of("r = y * b\noutput f = sum(2 * log(r))", {0, 0, 0.5}, options));
    REQUIRE(found);
    CHECK(found->text ==
          "f is NaN. The first operation that made it so:\n"
          "m.vf:5:20: log(-0.5) is NaN, at position 1\n"
          "  output f = sum(2 * log(r))\n"
          "                     ^\n"
          "  with y[1] = -1 (d.csv, row 4)\n");
    CHECK(std::tuple(found->line, found->column, found->position, found->row) == std::tuple(5, 20, 1, 4));
    CHECK(found->operands == Vector{-0.5});
  }
  CHECK(!find_non_finite(evaluation_of("output f = sum(select(y > 0, log(y * b), 0))", {0, 0, 1}), Mode::Gradient));

  const std::vector<std::pair<std::string, std::vector<std::string>>> cases{
      {"sum(select(y > 0, log(y * b), 1 / y))", {"1 / 0 is Inf, at position 2", "row 5"}},
      {"sum(normal_lpdf(y, a[g], -b))", {"normal_lpdf(4, 0, -1) is NaN", R"(g[0] = "b" (d.csv, row 2))"}},
      {"sum(log(a)[g])", {R"(log(0) is -Inf, at position 1 ("b"))"}},
      {"sum(1 / y[1:])", {"1 / 0 is Inf, at position 1", "y[2] = 0 (d.csv, row 5)"}},
      {"scatter_add(sqrt(y), g)[0]", {"sqrt(-1) is NaN, at position 1"}},
      {"concat(b, cumsum(1 / y))[3]", {"1 / 0 is Inf, at position 2"}},
      {"max(log(-b * 0), exp(800 * b))", {"exp(800) is Inf"}},
      {"exp(800 * b) - exp(900 * b)", {"exp(800) is Inf", "It became NaN here:\nm.vf:4:25: Inf - Inf is NaN"}},
      {"logsumexp(y) + sum(1e308 + 0 * y * b)", {"sum(...), of numbers from 1e+308 to 1e+308, is Inf"}},
      {"select(b > 0, -inf, b)", {"select(1, -Inf, 1) is -Inf"}},
      {"b + 1 / 0", {"1 / 0 is Inf"}},
      {"-inf", {"f is -Inf, as the program says"}},
  };
  for (const auto& [expression, phrases] : cases)
    check_contains(find_non_finite(evaluation_of("output f = " + expression, {1, 0, 1})).value().text, phrases);
}

TEST_CASE("of calls that are written alike, the one that was used is blamed") {
  const std::vector<std::pair<std::string, int>> cases{
      {"safe = select(y > 0, log(y), 0)\nraw = log(y)\noutput f = b * sum(safe + raw)", 5},
      {"raw = log(y)\nsafe = select(y > 0, log(y), 0)\noutput f = b * sum(safe + raw)", 4},
      {"unused = log(y)\noutput f = b * sum(log(y))", 5},
      {"unused = log(-b)\noutput f = log(-b)", 5},
      {"unused = 1 / 0\nk = 1 / 0\nsame = k * 1\noutput f = same + b", 5},
      {"safe = select(b > 1, sqrt(b - 1), 0)\nraw = sqrt(b - 1)\noutput f = safe + raw", 5},
      {"r = b - b * b / b\nsafe = select(b > 1, sqrt(r), 0)\nraw = sqrt(r)\noutput f = safe + raw", 6},
  };
  for (const auto& [body, line] : cases) {
    CAPTURE(body);
    CHECK(find_non_finite(evaluation_of(body, {1, 1, 1}), Mode::Gradient).value().line == line);
  }
}

TEST_CASE("the data behind an operation is shown") {
  const Data data = io::parse_json(R"({"u": [1, -1], "g": [0, 0, 1], "s": -2, "w": [1, NaN, 3], "X": [[1, 2], [1, -3]],
                                       "Z": [[1, 2], [1, NaN]]})",
                                   "d.json");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"sum(log(u[g] * b[0]))", "  with g[2] = 1 (d.json, row 3)\n  with u[1] = -1 (d.json, row 2)\n"},
      {"log(s * b[0])", "  with s = -2 (d.json)\n"},
      {"sum(log(X @ b))", "  with X[1] = [1, -3] (d.json, row 2)\n"},
      {"sum(Z @ b)", "  with Z[1, 1] = NaN (d.json, row 2)\n"},
      {"sum(b @ Z)", "  with Z[1, 1] = NaN (d.json, row 2)\n"},
      {"cumsum(w)[2]", "  with w[1] = NaN (d.json, row 2)\n"},
  };
  const std::string head = "data u[J], s, w[N], X[J, J], Z[J, J]\nindex g[N] into J\nparam b[J]\noutput f = ";
  for (const auto& [expression, lines] : cases) {
    const Evaluation evaluation{parse(head + expression), data, {1, 1}, {Strategy::Loops}};
    CHECK_THAT(find_non_finite(evaluation).value().text, Catch::Matchers::EndsWith("^\n" + lines));
  }
}

TEST_CASE("an input that is not finite is named") {
  check_contains(find_non_finite(evaluation_of("output f = sum(a[g] * b)", {1, kInf, 1})).value().text,
                 {"because the parameter a[1] is Inf. It is first used here:", "a[g] is Inf, at position 0"});
  const Evaluation with_matrix{parse("data X[N, K]\nparam b[K]\noutput v = X @ b"),
                               io::parse_json(R"({"X": [[1, 2], [3, NaN]]})", "d.json"),
                               {1, 1}};
  const NonFinite found = find_non_finite(with_matrix).value();
  check_contains(found.text, {"v[1] is NaN, because the data has X[1, 1] = NaN (d.json, row 2)"});
  CHECK(found.row == 2);
}

TEST_CASE("a gradient that is not finite is traced to its first operation") {
  const std::vector<std::pair<std::string, std::vector<std::string>>> cases{
      {"sum(sqrt(y^2 + a[g]))", {"in a[1] is Inf", "sqrt(0) is 0 and has the derivative Inf, at position 2", "row 5"}},
      {"xlogy(b - 1, abs(exp(800 * b)))", {"in b is Inf", "exp(800) is Inf"}},
      {"sum(xlogy(b - 1, (1 / y)^2))", {"1 / 0 is Inf, at position 2", "It reached the derivative here:"}},
      {"min(sqrt(a[1]) + 1, 0) + a[1]^0.25", {"pow(0, 0.25) is 0 and has the derivative Inf"}},
  };
  for (const auto& [expression, phrases] : cases) {
    CAPTURE(expression);
    const Evaluation evaluation = evaluation_of("output f = " + expression, {1, 0, 1});
    CHECK(!find_non_finite(evaluation));
    check_contains(find_non_finite(evaluation, Mode::Gradient).value().text, phrases);
  }
  CHECK_THROWS_AS(find_non_finite(evaluation_of("output b", {1, 1, 1}), Mode::Hvp), Error);
}

TEST_CASE("an infinite slope is found behind a tangent of 0") {
  const std::vector<std::pair<std::string, std::vector<std::string>>> cases{
      {"p = b - b * (a < 0)\noutput f = sum(xlogy(p, p))",
       {R"(m.vf:5:16: xlogy(0, 0) is 0 and has the partial derivative -Inf, at position 1 ("b"))"}},
      {"r = y - b\noutput f = sqrt(sum(r - mean(r)))", {"m.vf:5:12: sqrt(0) is 0 and has the partial derivative Inf"}},
      {"p = b - b * (y < 0)\noutput f = sum(xlogy(p, p))",
       {"has the partial derivative -Inf, at position 1", "y[1] = -1 (d.csv, row 4)"}},
      // Every row has such a slope, but only one is behind a[0].
      {"p = a[g] - a[g]\noutput f = sum(xlogy(p, p))",
       {"in a[0] is NaN", "partial derivative", R"(g[1] = "a" (d.csv, row 4))"}},
      {"v = concat(b, cumsum(scatter_add(y * -a[g], g)))\nw = v[1:]\noutput f = sqrt(w[1] - w[1])",
       {"m.vf:6:12: sqrt(0) is 0 and has the partial derivative Inf"}},
  };
  for (const auto& [body, phrases] : cases) {
    CAPTURE(body);
    check_contains(find_non_finite(evaluation_of(body, {0, -800, 1}), Mode::Gradient).value().text, phrases);
  }
}

TEST_CASE("a jvp or an hvp that is not finite is traced") {
  const Evaluation evaluation =
      evaluation_of("output f = sum((y^2 + a[g])^1.5)\noutput v = 2 * sqrt(y^2 + a[g]) + b", {1, 0, 1});
  const auto text = [&](const Vector& direction, Mode mode, std::size_t output) {
    return find_non_finite_along(evaluation, direction, mode, output).value().text;
  };
  CHECK(!find_non_finite_along(evaluation, {1, 1, 1}));
  check_contains(text({1, 1, 1}, Mode::Jvp, 1),
                 {"the jvp of v[2] is Inf", "m.vf:5:16: sqrt(0) is 0 and has the derivative Inf", "row 5"});
  check_contains(text({1, 1, 1}, Mode::Hvp, 0),
                 {"the hvp of f in a[1] is Inf", "pow(0, 1.5) is 0 and has the second derivative Inf", "row 5"});
  check_contains(text({kInf, 0, 0}, Mode::Jvp, 0), {"because the direction in a[0] is Inf"});
  CHECK_THROWS_AS(text({1, 1, 1}, Mode::Vjp, 0), Error);
  CHECK_THROWS_WITH(text({1}, Mode::Jvp, 0), "'direction' has 1 elements, but needs 3");
}

TEST_CASE("finite differences pass a gradient whose terms cancel, and fail one that is a little wrong") {
  for (const double rate : {100.0, 1000.0, 10'000.0}) {
    Vector counts;
    for (int k = -10; k <= 10; ++k) counts.push_back(rate + k);
    // The last term has the slope `error`, and a gradient of 0.
    const Program program = parse(
        "data y[N], at, error\nparam l\noutput f = sum(y * l - exp(l) - lgamma(y + 1)) + error * select(l == at, 0, l "
        "- at)");
    const auto agrees = [&](double at, double error) {
      return cross_check({program, {{"y", counts}, {"at", at}, {"error", error}}, {at}, {Strategy::Loops}}).agrees;
    };
    for (const double offset : {0.0, 3e-7, -1e-5, 0.01}) {
      CAPTURE(rate, offset);
      const double slope = 21 * rate * std::expm1(offset);
      CHECK(agrees(std::log(rate) + offset, 0));
      CHECK(!agrees(std::log(rate) + offset, 3e-6 * std::abs(slope) + 1e-8 * rate));
    }
  }
}

TEST_CASE("a loop with very many totals is right on jit, and leaves the code of later programs alone") {
  if (cpu_strategies().back().strategy != Strategy::Jit) return;
  const Program ordinary = parse("data y[N]\nparam b\noutput f = sum(exp(y * b))");
  const std::string before = explain(ordinary, Explanation::Assembly);
  std::string body = "output f = 0";
  for (int k = 1; k <= 600; ++k) body += " + sum(abs(y * b - " + std::to_string(k) + "))";
  const Evaluation crowded = evaluation_of(body, {0, 0, 0.375});
  const auto gradient_on = [&](Strategy strategy) {
    return Caller(Compiled(crowded.program, {strategy}).bind(crowded.data)).gradient(crowded.x);
  };
  CHECK(gradient_on(Strategy::Jit) == gradient_on(Strategy::Arena));
  CHECK(explain(ordinary, Explanation::Assembly) == before);
}

TEST_CASE("a built program is diagnosed, probed and dumped too") {
  Builder builder("built");
  const Value x = builder.param("x");
  builder.locate(7, 3);
  builder.output("f", log(x * 2));
  const Evaluation evaluation{builder.build(), {}, {-1}, {Strategy::Arena}};
  check_contains(find_non_finite(evaluation).value().text, {"built:7:3: log(-2) is NaN"});
  CHECK(probe(evaluation, {"v1"}, true).at(0).adjoint == Vector{-0.5});
  const Folder folder;
  CHECK(read_dump(write_dump({evaluation}, folder.path())).evaluation.x == evaluation.x);
}

TEST_CASE("a dump reads back exactly, and never replaces another") {
  const Folder folder;
  Dump dump{{parse("data X[N, K], s, e[0, M]\nindex g[N] into J from 1\nparam b[K], c\noutput f = sum(X @ b) * s + c",
                   "m.vf"),
             io::parse_json(R"({"X": [[0.1, -0.0], [NaN, 5e-324]], "s": [3], "e": [], "M": 4, "g": ["q", "p \"é\""],
                                "secret": 1})",
                            "d.json"),
             {0.1, -kInf, 1e300},
             {Strategy::Fused, 128}},
            "why\n",
            true,
            std::nullopt,
            Vector{1, 2, 3}};
  dump.evaluation.options.threads = 3;
  REQUIRE(write_dump(dump, folder.path() / "new/dump") == folder.path() / "new/dump");
  const Dump read = read_dump(folder.path() / "new/dump");
  CHECK(std::tuple(read.evaluation.x, read.reason, read.gradient, read.jvp_direction, read.hvp_direction) ==
        std::tuple(dump.evaluation.x, dump.reason, true, dump.jvp_direction, dump.hvp_direction));
  CHECK((read.evaluation.options.strategy == Strategy::Fused && read.evaluation.options.max_vector_bits == 128));
  CHECK(read.evaluation.options.threads == 3);

  REQUIRE(write_dump(read, folder.path() / "new/dump") == folder.path() / "new/dump/dump-2");
  for (const std::string inner : {"", "dump-2/"}) {
    CHECK(io::read_text(folder.path() / ("new/dump/" + inner + "data.json")) == R"({
  "J": ["p \"é\"", "q"],
  "K": 2,
  "M": 4,
  "N": 2,
  "X": [[0.1, -0.0], ["NaN", 5e-324]],
  "s": 3.0,
  "e": [],
  "g": ["q", "p \"é\""]
}
)");
  }
  CHECK_THROWS_WITH(write_dump(dump, folder.file("plain", "kept")), ContainsSubstring("cannot make the folder"));
  CHECK(io::read_text(folder.path() / "plain") == "kept");
}

TEST_CASE("the C interface diagnoses") {
  const Folder folder;
  const std::array<const char*, 2> options{"strategy=loops", nullptr};
  const std::string program = std::string(kHead) + "r = y * b\noutput f = sum(sqrt(r))";
  const std::array<double, 3> x{0, 0, 4};
  vecfuse_compiled* compiled = nullptr;
  vecfuse_data* data = nullptr;
  char* text = nullptr;
  const auto check_text = [&](vecfuse_status status, const std::string& phrase) {
    REQUIRE((status == VECFUSE_OK && text != nullptr));
    CHECK_THAT(text, ContainsSubstring(phrase));
    vecfuse_message_free(text);
  };
  REQUIRE(vecfuse_compile(program.c_str(), "m.vf", options.data(), &compiled, nullptr) == VECFUSE_OK);
  REQUIRE(vecfuse_data_create(&data, nullptr) == VECFUSE_OK);
  REQUIRE(vecfuse_data_read(data, folder.file("d.csv", kRows).c_str(), nullptr) == VECFUSE_OK);

  check_text(vecfuse_element_labels(compiled, data, "a", &text, nullptr), R"(["a", "b"])");
  check_text(vecfuse_explain(compiled, nullptr, &text, nullptr), "on loops");
  check_text(vecfuse_explain_with_data(compiled, data, nullptr, &text, nullptr), "rewrites of this data\n  none");
  check_text(vecfuse_find_non_finite(compiled, data, 3, x.data(), VECFUSE_MODE_VALUE, 0, &text, nullptr), "sqrt(-4)");
  check_text(vecfuse_write_dump(compiled, data, 3, x.data(), "why", folder.path().c_str(), &text, nullptr), "dump-2");
  CHECK(vecfuse_explain(compiled, "poem", &text, nullptr) == VECFUSE_ERROR_USAGE);
  int passed = 1;
  check_text(vecfuse_cross_check(compiled, data, 3, x.data(), &passed, &text, nullptr), "is not finite");
  CHECK(passed == 0);

  std::size_t size = 0;
  Vector values(3);
  Vector adjoint(3);
  CHECK(vecfuse_probe(compiled, data, 3, x.data(), "r", &size, values.data(), nullptr, nullptr) == VECFUSE_ERROR_USAGE);
  REQUIRE(size == 3);
  CHECK(vecfuse_probe(compiled, data, 3, x.data(), "r", &size, values.data(), adjoint.data(), nullptr) == VECFUSE_OK);
  CHECK(values == Vector{16, -4, 0});
  CHECK(adjoint[0] == 0.125);
  vecfuse_data_free(data);
  vecfuse_compiled_free(compiled);
}

}  // namespace
}  // namespace vecfuse::test

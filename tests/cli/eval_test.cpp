// `vecfuse eval`, run as a user would.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>
#include <vector>

#include "tests/support/project.hpp"
#include "vecfuse/model.hpp"

using namespace vecfuse;

TEST_CASE_METHOD(Project, "--json has every output and the derivatives asked for") {
  for (const Strategy strategy : strategies()) {
    if (strategy == Strategy::OpenCl) continue;  // The machine may have no device.
    CHECK(
        output(fmt::format("eval m.vf --data d.json --at x.json --grad --jvp v.json --hvp v.json --json --strategy {}",
                           to_string(strategy))) == R"({
  "outputs": {
    "f": 6.0,
    "r": [-1.0, 1.0, 2.0]
  },
  "gradient": {
    "a": [-4.0, -4.0],
    "b": -3.0
  },
  "jvp": {
    "f": -7.0,
    "r": [-1.0, -2.5, -1.0]
  },
  "hvp": {
    "a": [8.0, 6.0],
    "b": 4.5
  }
}
)");
  }
}

TEST_CASE_METHOD(Project, "--json numbers read back to the same double") {
  file("m.vf", "param x[8], one[1], none[0]\noutput x\noutput one\noutput none");
  file("x.json", R"({"x": [0.30000000000000004, 5e-324, 1.7976931348623157e308, -0.0, 1e22, NaN, Infinity, "-Inf"],
                     "one": [7], "none": []})");
  CHECK_THAT(run("eval m.vf --at x.json --json").out, ContainsSubstring(R"(
    "x": [0.30000000000000004, 5e-324, 1.7976931348623157e+308, -0.0, 1e+22, "NaN", "Inf", "-Inf"],
    "one": [7.0],
    "none": []
)"));
}

TEST_CASE_METHOD(Project, "the table is aligned, and summarises long vectors") {
  CHECK(output("eval m.vf --data d.json --at x.json --grad") ==
        "outputs\n  f     6\n  r[3]  -1  1  2\n\ngradient\n  a[2]  -4  -4\n  b     -3\n");
  file("m.vf", "output third = 1 / 3\noutput v = concat(1, 2, 3, 4, nan, 5, 6, 7, -inf)");
  CHECK(run("eval m.vf --grad").out ==
        "outputs\n"
        "  third  0.333333333333\n"
        "  v[9]   1  2  3  ...  6  7  -Inf\n"
        "         min 1, mean 4, max 7; 2 not finite, the first at v[4]\n"
        "\ngradient\n  none\n");
}

TEST_CASE_METHOD(Project, "data may come from several files, CSV among them") {
  file("rows.csv", "name,y,g\nfirst,1,2\nsecond,2,1\nthird,4,2\n");
  file("j.json", R"({"J": 2, "name": 1})");
  CHECK(output("eval --data rows.csv --data j.json m.vf --at x.json --threads 1") ==
        output("eval m.vf --data d.json --at x.json"));
}

#ifdef VECFUSE_THREADS
TEST_CASE_METHOD(Project, "each of very many outputs has its own value and jvp") {
  std::string text = "data y[N]\nparam a[2], b\noutput f = b * b\n";
  std::string values = R"("f": 4.0)";
  std::string tangents = values;
  for (int k = 0; k < 1500; ++k) {
    const std::string factor = std::to_string(k);
    const std::string twice = std::to_string(2 * k) + ".0";
    const std::vector<std::array<std::string, 3>> kinds{
        {"b * " + factor, twice, factor + ".0"},
        {"y[0:0] * b", "[]", "[]"},
        {"y[0:2] * " + factor, fmt::format("[{}.0, {}]", k, twice), "[0.0, 0.0]"}};
    const auto& [expression, value, tangent] = kinds[k % 3];
    const std::string name = "o" + factor;
    text.append("output ").append(name).append(" = ").append(expression).append("\n");
    values.append(",\n    \"").append(name).append("\": ").append(value);
    tangents.append(",\n    \"").append(name).append("\": ").append(tangent);
  }
  file("m.vf", text);
  const std::string printed = output("eval m.vf --data d.json --at x.json --grad --jvp v.json --json");
  for (const std::string& part : {values + "\n", tangents + "\n", std::string(R"("b": 4.0)")})
    CHECK(printed.find(part) != std::string::npos);
}

TEST_CASE_METHOD(Project, "--threads changes no digit") {
  file("long.vf", "index g[3] into N\nparam a\noutput f = sum(exp(a + cumsum(scatter_add(0.1, g)) / 3))");
  file("long.json", R"({"N": 100000, "g": [5, 50000, 70000]})");
  file("a.json", R"({"a": 0.3})");
  const std::string command = "eval long.vf --data long.json --at a.json --grad --json";
  CHECK(output(command + " --threads 2") == output(command));
}
#endif

TEST_CASE_METHOD(Project, "--help and --version") {
  CHECK(output("--version") == fmt::format("vecfuse {}\n", version()));
  CHECK_THAT(output("--help"), ContainsSubstring("eval"));
  CHECK_THAT(output("eval --help"), ContainsSubstring("--hvp FILE"));
}

TEST_CASE_METHOD(Project, "bad usage") {
  const Refusals cases{
      {"", {"a command is needed"}},
      {"m.vf", {"unknown command or flag 'm.vf'"}},
      {"eval", {"PROGRAM", "vecfuse eval --help"}},
      {"eval m.vf --gradient", {"--gradient"}},
      {"eval m.vf --at", {"--at"}},
      {"eval m.vf --at x.json --at v.json", {"--at"}},
      {"eval m.vf --jvp ''", {"--jvp", "empty"}},
      {"eval m.vf --threads 0", {"threads is 0", "at least 1"}},
      {"eval m.vf --threads many", {"--threads", "many"}},
      {"eval m.vf --strategy quick", {"quick", "arena"}},
      {"eval absent.vf", {"absent.vf: cannot read"}},
      {"eval m.vf --data absent.json", {"absent.json: cannot read"}},
      {"eval m.vf --data d.json", {"'a'", "--at"}},
      {"eval m.vf --data d.json --at x.json >/dev/full", {"cannot write to standard output"}},
  };
  for (const auto& [arguments, phrases] : cases) check_refused(arguments, phrases);

  file("m.vf", "param b\noutput r = concat(b, b)");
  for (const std::string flag : {"--grad", "--hvp v.json"}) check_refused("eval m.vf " + flag, {"'r' is a vector"});
}

TEST_CASE_METHOD(Project, "a strategy that this build lacks is status 3") {
  const std::vector<Strategy> built = strategies();
  for (const Strategy strategy : {Strategy::Jit, Strategy::OpenCl}) {
    const std::string name(to_string(strategy));
    if (std::ranges::count(built, strategy) == 0)
      check_refused("eval m.vf --data d.json --at x.json --strategy " + name, {name}, 3);
  }
}

TEST_CASE_METHOD(Project, "bad program text") {
  file("m.vf", "param b\noutput f = b +* 2\n");
  const Outcome outcome = run("eval m.vf --json");
  CHECK(outcome.status == 2);
  CHECK(outcome.out.empty());
  CHECK(outcome.err == "vecfuse: m.vf:2:15: expected a value, found '*'\n  output f = b +* 2\n                ^\n");
}

TEST_CASE_METHOD(Project, "bad data is refused with the input and the position") {
  const Refusals cases{
      {R"({"J": 2, "g": [2, 1, 2]})", {"'y'", "missing"}},
      {R"({"J": 2, "y": [1, 2, 4], "g": [2, 1]})", {"d.json", "'g'", "2", "3"}},
      {R"({"J": 2, "N": 4, "y": [1, 2, 4], "g": [2, 1, 2]})", {"d.json", "'y'", "4", "3"}},
      {R"({"J": 2, "y": [[1], [2], [4]], "g": [2, 1, 2]})", {"d.json", "'y'", "matrix"}},
      {R"({"J": 2, "y": [1, null, 4], "g": [2, 1, 2]})", {"d.json", "input 'y' has a null at y[1]"}},
      {R"({"J": 2, "y": [1, 2, 4], "g": [2, 1, 7]})", {"d.json", "g[2]", "7"}},
      {R"({"J": 2, "y": [1, 2, 4], "g": [2, 1.5, 2]})", {"d.json", "g[1]", "1.5", "whole"}},
      {R"({"J": 2, "y": [1, 2, 4], "g": [2, NaN, 2]})", {"d.json", "g[1]"}},
      {R"({"J": 2, "y": [1, 2, 4], "g": [1, 0, 1]})", {"d.json", "g[1]", "from 0"}},
      {R"({"J": -2, "y": [], "g": []})", {"d.json", "'J'", "-2"}},
      {R"({"J": 2.5, "y": [], "g": []})", {"d.json", "'J'", "2.5"}},
      {R"({"J": 2, "y": [], "g": [], "J": 3})", {"d.json", "'J'", "given twice"}},
      {R"({"J": 2, "y": [], "g": [], "N": 0, "N": 1})", {"d.json", "'N'", "given twice"}},
      {R"({"J": 2 "y": []})", {"d.json:1:", "not valid JSON"}},
      {"y,g\n1,2\nNA,1\n", {"d.json", "y[1] (row 3, column 1)"}},
  };
  for (const auto& [data, phrases] : cases) {
    CAPTURE(data);
    file("d.json", data);
    check_refused("eval m.vf --data d.json --at x.json", phrases);
  }

  file("m.vf", "data X[N, K], y[K]\nindex g[M] into N\noutput f = (X @ y[:])[g] * y[1]");
  const Refusals matrix_cases{
      {R"({"X": [[1, 2], [3]], "y": [1, 2], "g": []})", {"d.json", "input 'X' is ragged: row X[1]"}},
      {R"({"X": [[1, 2], [3, 4]], "y": [1, 2], "g": [1, 2]})", {"d.json", "g[1]", "from 1"}},
      {R"({"X": [[1], [3]], "y": [1], "g": [1]})", {"m.vf:3:", "out of range"}},
  };
  for (const auto& [data, phrases] : matrix_cases) {
    file("d.json", data);
    check_refused("eval m.vf --data d.json", phrases);
  }
}

TEST_CASE_METHOD(Project, "a point or a direction has exactly the parameters") {
  const std::string flags = GENERATE("--at", "--at x.json --jvp", "--at x.json --hvp");
  const Refusals cases{
      {R"({"a": [1, 2]})", {"vecfuse: bad.json: ", "'b'", "missing"}},
      {R"({"a": [1, 2], "b": 1, "c": 1})", {"vecfuse: bad.json: ", "'c'"}},
      {R"({"a": [1, 2, 3], "b": 1})", {"vecfuse: bad.json: ", "'a'", "3", "2"}},
      {R"({"a": [1, null], "b": 1})", {"vecfuse: bad.json: ", "a null at a[1]"}},
  };
  for (const auto& [point, phrases] : cases) {
    file("bad.json", point);
    check_refused("eval m.vf --data d.json " + flags + " bad.json", phrases);
  }
}

TEST_CASE_METHOD(Project, "labels name the groups, and appear in the results") {
  file("rows.csv", "Y;G\n1;Cass\n2;\"Big \"\"Stone\"\"\"\n4,0;Cass\n");
  check_refused("eval m.vf --data rows.csv --at x.json", {"x.json: parameter 'a'", "give it by label"});
  file("x.json", R"({"b": 2, "a": {"Cass": 1, "Big \"Stone\"": 0.5}})");
  CHECK(output("eval m.vf --data rows.csv --at x.json --grad") ==
        "outputs\n  f     6\n  r[3]  -1  1  2\n\n"
        "gradient\n  a[2]  -4  \"Big \\\"Stone\\\"\"\n        -4  Cass\n  b     -3\n");
  const std::string json = output("eval m.vf --data rows.csv --at x.json --grad --json");
  const std::string gradient = R"({
    "a": {"Big \"Stone\"": -4.0, "Cass": -4.0},
    "b": -3.0
  })";
  CHECK_THAT(json, ContainsSubstring("\"gradient\": " + gradient + R"(,
  "levels": {
    "J": ["Big \"Stone\"", "Cass"]
  }
})"));
  file("v.json", gradient);
  CHECK_THAT(output("eval m.vf --data rows.csv --at x.json --jvp v.json"), ContainsSubstring("jvp\n  f     41\n"));

  file("m.vf", "index g[N] into J\noutput n = scatter_add(1, g)");
  file("rows.csv", "g\nj\ni\nh\ng\nf\ne\nd\nc\nb\na\nj\n");
  CHECK(output("eval m.vf --data rows.csv") ==
        "outputs\n  n[10]  1  a\n         1  b\n         1  c\n         ...\n         1  h\n         1  i\n"
        "         2  j\n         min 1, mean 1.1, max 2\n");
}

TEST_CASE_METHOD(Project, "the point gives the number of groups, and a flag the decimal mark") {
  file("rows.csv", "y;g\n1,125;2\n");
  check_refused("eval m.vf --data rows.csv --at x.json", {"two ways", "--decimal comma"});
  check_refused("eval m.vf --data rows.csv --at x.json --decimal dot", {"--decimal", "point or comma"});
  CHECK_THAT(output("eval m.vf --data rows.csv --at x.json --decimal comma"), ContainsSubstring("-0.875"));
  CHECK_THAT(output("eval m.vf --data rows.csv --at x.json --decimal point"), ContainsSubstring("1123"));
}

TEST_CASE_METHOD(Project, "a program may be saved as Windows saves it") {
  file("m.vf", "\xEF\xBB\xBFoutput f = (1 +\r\n 2)\r\n");
  CHECK(output("eval m.vf") == "outputs\n  f  3\n");
  file("m.vf", as_utf16(u"# \u03BC\r\noutput f = 3\r\n"));
  CHECK(output("eval m.vf") == "outputs\n  f  3\n");
}

TEST_CASE_METHOD(Project, "what has no end or does not fit in memory is refused before it is tried") {
  check_refused("eval /dev/zero", {"the limit for its text is 32 MiB"});
  check_refused("eval m.vf --data /dev/zero", {"is not text"});
  file("d.json", R"({"K": 1e15, "y": [], "X": []})");
  for (const std::string result : {"y @ X", "sum(exp(y @ X))", "sum(exp((b * y) @ X))"}) {
    file("m.vf", "data y[N], X[N, K]\nparam b\noutput f = " + result);
    check_refused("eval m.vf --data d.json --at " + file("x.json", R"({"b": 1})").string(),
                  {"out of memory: ", "1000000000000000", "PiB, but"});
  }
}

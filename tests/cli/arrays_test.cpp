// The `vecfuse` program with arrays and constraints.

#include <cmath>
#include <string>
#include <vector>

#include "io/json/json.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/project.hpp"

using namespace vecfuse;
using namespace vecfuse::test;

namespace {

/// A matrix that goes by columns, whose gradient is the data, and a parameter that is log(2) when it is free.
class Constrained : public Project {
 public:
  Constrained() {
    file("m.vf", "data W[2, K]\nparam(by_columns) B[2, K]\nparam(lower=1) s\noutput f = sum(W * B) + s");
    file("d.json", R"({"W": [[1, 2, 3], [4, 5, 6]]})");
    file("x.json", R"({"B": [[0, 1, 0], [0, 0, 2]], "s": 3})");
    file("v.json", R"({"B": [[0, 0, 0], [1, 0, 0]], "s": 1})");
  }

  /// The text of one member of what --json prints.
  std::string member(const std::string& name, const std::string& arguments) const {
    const std::string json = output(arguments + " --json --strategy loops");
    const std::size_t start = json.find('{', json.find("\n  \"" + name + "\": "));
    return json.substr(start, json.find("\n  }", start) + 4 - start);
  }

  void check_member(const std::string& name, const std::string& arguments, const std::string& entry,
                    const Vector& expected) const {
    CAPTURE(name, arguments, entry);
    CHECK(discrepancy(io::parse_json(member(name, "eval m.vf --data d.json " + arguments)).at(entry).values, expected,
                      1e-15) == "");
  }
};

}  // namespace

TEST_CASE_METHOD(Constrained, "--at has the parameters' own values, and derivatives are in the free numbers") {
  check_member("outputs", "--at x.json", "f", {17 + std::log(2)});
  check_member("outputs", "--at x.json --no-jacobian", "f", {17});
  check_member("outputs", "--free x.json", "f", {15 + std::exp(3) + 3});
  check_member("outputs", "--at-zero", "f", {2});
  check_member("jvp", "--at x.json --jvp v.json", "f", {4 + 2 + 1});
  check_member("hvp", "--at x.json --hvp v.json", "s", {2});
  check_member("free", "--at x.json --parameters", "s", {std::log(2)});
  check_member("free", "--at x.json --parameters", "B", {0, 1, 0, 0, 0, 2});
  check_member("parameters", "--free x.json --parameters", "s", {1 + std::exp(3)});
  CHECK(output("eval m.vf --data d.json --at x.json --grad --no-jacobian") ==
        "outputs\n  f        17\n\ngradient, in the free numbers\n"
        "  B[2, 3]  1  2  3\n"
        "           4  5  6\n"
        "  s        2\n");
  CHECK(member("constraints", "eval m.vf --data d.json --at-zero") == "{\n    \"s\": \"bounds\"\n  }");

  check_refused("eval m.vf --data d.json --at v.json", {"v.json: parameter s is 1, but must be finite and above 1"});
  check_refused("eval m.vf --data d.json --at x.json --free x.json", {"excludes"});
  check_refused("eval m.vf --data d.json --at x.json --at-zero", {"excludes"});
  check_refused("eval m.vf --data d.json", {"parameter 'B' needs a value"});
}

TEST_CASE_METHOD(Constrained, "a point reads back in either form, with the sizes and labels that it settles") {
  file("m.vf", "param(simplex) p[M, K]\noutput p");
  file("x.json", R"({"p": [[0.25, 0.25, 0.5], [0.125, 0.75, 0.125]]})");
  file("free.json", member("free", "eval m.vf --at x.json --parameters"));
  check_member("outputs", "--free free.json", "p", {0.25, 0.25, 0.5, 0.125, 0.75, 0.125});
  CHECK_THAT(output("explain m.vf --free free.json"), ContainsSubstring("the value of p"));

  file("x.json", R"({"p": {"u": {"b": 0.25, "a": 0.75}}})");
  file("again.json", member("parameters", "eval m.vf --at x.json --parameters"));
  CHECK(output("eval m.vf --at again.json") == "outputs\n  p[1, 2]  a     b\n           0.75  0.25  u\n");
  check_refused("eval m.vf --at x.json --grad", {"'p' is an array"});
}

TEST_CASE_METHOD(Project, "arrays are printed by rows, and long axes are summarised") {
  file("m.vf", "data u[2, J, 2]\noutput u\noutput none = zeros(2, 0)\noutput t = arange(9)[:, None] + log(arange(9))");
  file("d.json", R"({"u": [{"b": [1, 20], "a": [300, 4]}, {"b": [5, 6], "a": [7, 8]}]})");
  CHECK(run("eval m.vf --data d.json").out ==
        "outputs\n"
        "  u[2, 2, 2]  300  4   [0, a, :]\n"
        "              1    20  [0, b, :]\n"
        "              7    8   [1, a, :]\n"
        "              5    6   [1, b, :]\n"
        "  none[2, 0]  empty\n"
        "  t[9, 9]     -Inf  0  0.693147  ...  1.79176  1.94591  2.07944\n"
        "              -Inf  1  1.69315   ...  2.79176  2.94591  3.07944\n"
        "              -Inf  2  2.69315   ...  3.79176  3.94591  4.07944\n"
        "              ...\n"
        "              -Inf  6  6.69315   ...  7.79176  7.94591  8.07944\n"
        "              -Inf  7  7.69315   ...  8.79176  8.94591  9.07944\n"
        "              -Inf  8  8.69315   ...  9.79176  9.94591  10.0794\n"
        "              min 0, mean 5.32558, max 10.0794; 9 not finite, the first at t[0, 0]\n");
  CHECK_THAT(run("eval m.vf --data d.json --json").out, ContainsSubstring(R"(
    "u": [{"a": [300.0, 4.0], "b": [1.0, 20.0]}, {"a": [7.0, 8.0], "b": [5.0, 6.0]}],
    "none": [[], []],
)"));
}

TEST_CASE_METHOD(Constrained, "a dump keeps arrays, free numbers and the choice of Jacobian") {
  file("m.vf", R"(data W[2, K], T[2, 1, K], none[2, 0, K]
                  index g[2, 2] into K
                  param(by_columns) B[2, K]
                  param(lower=1) s
                  param(simplex) p[K]
                  output f = sum(W * B) + s + sum(T * log(p)) + sum(B[:, g])
                  output bad = log(B - 1))");
  file("d.json", R"({"K": ["z", "y", "x"], "W": [[1, 2, 3], [4, 5, 6]], "T": [[[1, 0, 2]], [[3, 1, 0]]],
                     "g": [["x", "z"], ["x", "y"]]})");
  file("x.json", R"({"B": [[0, 1, 0], [0, 0, 2]], "s": 3, "p": [0.5, 0.125, 0.375]})");
  file("v.json", R"({"B": [[0, 0, 0], [1, 0, 0]], "s": 1, "p": [1, 2]})");
  const std::string flags = " --grad --json --strategy loops ";
  const std::string first =
      run("eval m.vf --data d.json --at x.json --hvp v.json --no-jacobian --dump-on-failure dump" + flags).out;
  CHECK_THAT(first, ContainsSubstring(R"("B": [{"z": 2.0, "y": 3.0, "x": 5.0}, {"z": 5.0, "y": 6.0, "x": 8.0}])"));
  const Outcome again = run("replay dump" + flags);
  CHECK(again.out == first);
  CHECK(again.status == 0);
  CHECK(
      run("eval dump/program.vf --data dump/data.json --free dump/free.json --hvp dump/hvp.json --no-jacobian" + flags)
          .out == first);
  CHECK_THAT(run("replay dump --strategy arena").out, ContainsSubstring("  s          2\n"));
}

TEST_CASE_METHOD(Constrained, "check compares the same objective on every strategy") {
  for (const std::string flags : {"--at x.json", "--at x.json --no-jacobian", "--free x.json", "--at-zero"})
    CHECK_THAT(output("check m.vf --data d.json --strategy loops " + flags), ContainsSubstring("m.vf: passed"));
}

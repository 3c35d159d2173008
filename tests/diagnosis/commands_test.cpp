// explain, check, replay and the diagnosing flags of eval, run as a user would.

#include <algorithm>
#include <filesystem>
#include <string>

#include "tests/support/project.hpp"
#include "vecfuse/model.hpp"

using namespace vecfuse;
namespace fs = std::filesystem;

namespace {

void check_outcome(const Outcome& outcome, int status, const std::vector<std::string>& phrases) {
  CHECK(outcome.status == status);
  for (const std::string& phrase : phrases) CHECK_THAT(outcome.out + outcome.err, ContainsSubstring(phrase));
}

bool is_built(Strategy strategy) { return std::ranges::count(strategies(), strategy) > 0; }

}  // namespace

TEST_CASE_METHOD(Project, "explain shows the stages and each form, without data") {
  file("m.vf", "data y[N]\nindex g[N] into J\nparam a[J]\nz = log(y)\noutput f = sum(z * exp(a[g] * y))\noutput z");
  check_outcome(run("explain m.vf --strategy fused"), 0,
                {"the gradient of f, on fused", "[N]: 1 operation (1 log) from line 4; reads y", "loop over N: ",
                 "reads   a, g, ", "gradient of a", "differentiate", "make_plan", "compile for fused"});
  check_outcome(run("explain m.vf --output z"), 0, {"the value of z"});
  check_outcome(run("explain m.vf --emit ir"), 0, {"= log %", "output z = "});
  check_outcome(run("explain m.vf --emit gradient"), 0, {"scatter_add", "output gradient = "});
  check_outcome(run("explain m.vf --emit plan --mode jvp"), 0, {"loop over N\n", "result.1"});
  check_outcome(run("explain m.vf --emit llvm"), is_built(Strategy::Jit) ? 0 : 3,
                {is_built(Strategy::Jit) ? "fmul" : "jit"});
  check_outcome(run("explain m.vf --emit asm"), is_built(Strategy::Jit) ? 0 : 3,
                {is_built(Strategy::Jit) ? "ret" : "jit"});
  if (is_built(Strategy::OpenCl)) check_outcome(run("explain m.vf --emit opencl"), 0, {"__kernel void"});

  const Refusals cases{{"--emit c", {"'c'", "llvm"}},
                       {"--emit asm --strategy arena", {"'jit'"}},
                       {"--mode slope", {"'slope'", "hvp"}},
                       {"--output w", {"no output 'w'"}},
                       {"--output z --mode hvp", {"'z' is a vector"}}};
  for (const auto& [flags, phrases] : cases) check_refused("explain m.vf " + flags, phrases);
}

TEST_CASE_METHOD(Project, "every command takes scans, odes and algebra") {
  file("m.vf",
       "data y[T]\nparam a\nfunction rate(t, x) = -a * x\nfunction step(x, e) = ode(rate, sqrt(x + e), 0, 1)\n"
       "h = scan(step, 1, y)\noutput f = sum(h) + log_determinant(a * eye(5))");
  file("x.json", R"({"a": 0.5})");
  file("d.json", R"({"y": [1, 2, 3]})");
  check_outcome(run("explain m.vf"), 0, {"scan"});
  check_outcome(run("check m.vf"), 0, {"every mode"});
  const std::string inputs = " m.vf --data d.json --at x.json";
  check_outcome(run("check" + inputs), 0, {"tighter tolerances", "m.vf: passed"});
  check_outcome(run("eval --grad --probe h" + inputs), 0, {"adjoints"});

  file("d.json", R"({"y": [1, -7, 3]})");
  const std::vector<std::string> cause{"m.vf:4:33: sqrt(-6.1", "in step 1 of the scan at line 5", "y[1] = -7"};
  check_outcome(run("check --dump-on-failure dump" + inputs), 1, cause);
  check_outcome(run("replay dump"), 0, cause);
}

TEST_CASE_METHOD(Project, "a divergence in a scan is named at its first step") {
  file("m.vf",
       "data y[T, N]\nparam b\nfunction step(x, r) = exp(-x) + sum(r + 0 * b * r)\noutput f = sum(scan(step, 0, y))");
  // How many of the ones are lost depends on the order of the sum.
  std::string ones;
  for (int k = 0; k < 31; ++k) ones += "1, ";
  const std::string plain = "[1, " + ones + "1, " + ones + "1]";
  file("d.json", "{\"y\": [" + plain + ", [1e30, " + ones + "-1e30, " + ones + "1], " + plain + "]}");
  file("x.json", R"({"b": 1})");
  check_outcome(run("check m.vf --data d.json --at x.json"), 1,
                {"first part here:\nm.vf:3:33: sum(...)", "in step 1 of"});
}

TEST_CASE_METHOD(Project, "probes follow the results, and leave their bits alone") {
  file("m.vf",
       "data y[N]\nindex g[N] into J from 1\nparam a[J], b\nm = a[g] * b\noutput f = sum(exp(y / 3 - m * 0.7))");
  const std::string eval = "eval m.vf --data d.json --at x.json --grad --json";
  const std::string plain = output(eval);
  const std::string probed = output(eval + " --probe m");
  CHECK(probed.starts_with(plain.substr(0, plain.rfind("\n}"))));
  CHECK_THAT(probed, ContainsSubstring(
                         "\"probes\": {\n    \"m\": [2.0, 1.0, 2.0]\n  },\n  \"adjoints\": {\n    \"m\": [-0.24"));
  check_refused(eval + " --probe n", {"no value 'n'"});
}

TEST_CASE_METHOD(Project, "a result that is not finite is explained, dumped on request, and replayed") {
  file("m.vf", "data y[N]\nparam a[2], b\noutput f = sum(sqrt(y - b + 1))");
  file("rows.csv", "# A note\ny\n2\n1\n");
  const std::string eval = "eval m.vf --data rows.csv --at x.json --grad --hvp v.json --strategy fused";
  const std::string cause = "m.vf:3:16: sqrt(0) is 0 and has the derivative -Inf, at position 1";
  check_outcome(run(eval), 0, {"vecfuse: the gradient of f in b is -Inf", cause, "(rows.csv, row 4)"});
  output("eval m.vf --data rows.csv --at x.json --dump-on-failure dump");
  CHECK(!fs::exists(path() / "dump"));

  check_outcome(run(eval + " --dump-on-failure dump"), 0, {"'vecfuse replay dump'"});
  check_outcome(run(eval + " --dump-on-failure dump"), 0, {"'vecfuse replay dump/dump-2'"});
  check_outcome(run(eval + " --dump-on-failure rows.csv"), 0, {"no dump was saved", cause});
  check_outcome(run(eval + R"( --dump-on-failure "Jo's dump")"), 0, {R"("vecfuse replay 'Jo'\''s dump'")"});
  check_outcome(run(R"(replay 'Jo'\''s dump' --threads 2)"), 0, {cause});
  check_refused("replay dump --threads 0", {"threads is 0"});
  const std::string results = run(eval + " --json").out;
  for (const char* name : {"m.vf", "rows.csv", "x.json", "v.json"}) fs::remove(path() / name);
  check_outcome(run("replay dump"), 0, {"run again with fused", cause, "(rows.csv, row 4)", "loops   agrees"});
  check_outcome(run("replay dump --strategy arena --probe y"), 0, {"run again with arena", cause, "adjoints"});
  CHECK(run("replay dump/dump-2 --json").out == results);

  check_refused("replay .", {"not a dump"});
  file("dump/dump.json", R"({"format": 3})");
  check_refused("replay dump", {"has format 3"});
  file("dump/dump.json", R"({"format": 1, "options": 3})");
  check_refused("replay dump", {"damaged"});
}

TEST_CASE_METHOD(Project, "eval explains a jvp or an hvp that alone is not finite") {
  file("m.vf", "param a[2], b\noutput f = (b - 2)^1.5\noutput root = sqrt(b - 2)");
  check_outcome(run("eval m.vf --at x.json --jvp v.json"), 0, {"the jvp of root is Inf", "m.vf:3:15: sqrt(0)"});
  check_outcome(run("eval m.vf --at x.json --hvp v.json"), 0, {"the hvp of f in b is Inf", "m.vf:2:19: pow(0, 1.5)"});
}

TEST_CASE_METHOD(Project, "a dump of each format replays") {
  check_outcome(run("replay '" VECFUSE_DUMPS "/format-1'"), 0,
                {"run again with loops", "log(-0.5) is NaN", R"(county[2] = "Cass" (homes.csv, row 6))", "hvp"});
  check_outcome(run("replay '" VECFUSE_DUMPS "/format-2'"), 0,
                {"log(-2) is NaN, at position 0 (\"none\")", "3   mild"});
}

TEST_CASE_METHOD(Project, "check compares the strategies, and the gradient with finite differences") {
  const std::string check = "check m.vf --data d.json --at x.json --dump-on-failure dump";
  check_outcome(run(check), 0, {"fused   agrees", "agrees over 3 of 3 parameters", "m.vf: passed"});
  CHECK(!fs::exists(path() / "dump"));

  file("m.vf", "param a[2], b\noutput f = b + sum(select(a == 1, 1, a))");
  check_outcome(run(check), 1, {"DIFFERS over 3 of 3 parameters; the worst is a[1]: 0 against 1", "m.vf: FAILED"});
  check_outcome(run("replay dump"), 1, {"the cross-check failed", "the worst is a[1]"});

  file("m.vf", "param a[2], b\noutput f = log(-b)");
  check_outcome(run(check), 1, {"log(-2) is NaN", "m.vf: FAILED"});

  file("m.vf", "param a[2], b\noutput f = sum(a) + select(b == 2, 5 * b, nan)");
  check_outcome(run(check), 4, {"agrees over 2 of 3", "not compared: b, where", "m.vf: inconclusive"});
  CHECK_THAT(run(check).out, !ContainsSubstring("passed"));

  // At an optimum the gradient is all rounding.
  file("m.vf", "data y[N]\nparam a[2], b\noutput f = sum((y - b)^2)");
  file("d.json", R"({"y": [1.1, 2.3, 2.9, 1.7, 0.3, 3.7, 1.9, 2.1, 2.0]})");
  check_outcome(run(check), 0, {"m.vf: passed"});

  // How many of the ones are lost depends on the order of the sum.
  file("m.vf", "data y[N]\nparam a[2], b\nv = y + 0 * b * y\noutput f = 2 * sum(v)");
  std::string ones;
  for (int k = 0; k < 31; ++k) ones += "1, ";
  file("d.json", "{\"y\": [1e30, " + ones + "-1e30, " + ones + "1]}");
  check_outcome(run(check), 1, {"loops   DIFFERS: f is ", "first part here:\nm.vf:4:16: sum(...), of numbers from"});
}

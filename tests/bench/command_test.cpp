// `fusebench`, run as a user would.

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "bench/harness/timing.hpp"
#include "io/files.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/folder.hpp"

using namespace vecfuse;
using nlohmann::json;

namespace {

/// Runs commands in a folder that has copies of the example's files.
class Shell : public Folder {
 public:
  Shell() { std::filesystem::copy(VECFUSE_MODELS, path()); }

  int status_of(const std::string& arguments) {
    UNSCOPED_INFO("fusebench " << arguments);
    const int status =
        std::system(fmt::format("cd '{}'; '{}' {} >1 2>2", path().string(), VECFUSE_FUSEBENCH, arguments).c_str());
    out = io::read_text(path() / "1");
    err = io::read_text(path() / "2");
    UNSCOPED_INFO(err);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  /// The parser is strict, so it refuses NaN, comments and trailing text.
  json report_of(const std::string& arguments) {
    REQUIRE(status_of(arguments + " --min-time 0.001 --json run.json") == 0);
    CHECK(err.empty());
    return json::parse(io::read_text(path() / "run.json"));
  }

  std::vector<std::string> names_of(const std::string& arguments) {
    const json report = report_of(arguments);
    std::vector<std::string> names;
    for (const json& row : report.at("benchmarks")) names.push_back(row.at("name"));
    return names;
  }

  std::string out;
  std::string err;
};

bool has(Strategy strategy) { return std::ranges::count(strategies(), strategy) > 0; }

using Names = std::vector<std::string>;

}  // namespace

TEST_CASE_METHOD(Shell, "the default run reports every row once") {
  const json report = report_of("");
  const json& context = report.at("context");
  CHECK(context.at("format_version").get<int>() == 1);
  for (const char* key : {"cpu", "compiler", "llvm", "build_type", "commit", "date", "library_build_type"}) {
    CHECK_FALSE(context.at(key).get<std::string>().empty());
  }
  CHECK((context.at("llvm") != "none") == has(Strategy::Jit));

  std::multiset<std::string> names;
  for (const json& row : report.at("benchmarks")) {
    const std::string name = row.at("name");
    CAPTURE(name);
    names.insert(name);
    const std::vector<double> samples = row.at("samples");
    CHECK(samples.size() >= 5);
    CHECK(row.at("real_time").get<double>() == bench::median(samples));
    CHECK(row.at("time_unit").get<std::string>() == "us");
    CHECK(row.at("iterations").get<std::size_t>() >= samples.size());
    CHECK(row.at("scratch_bytes").is_number_unsigned());
    CHECK((row.at("compile_ms").get<double>() == 0) == row.contains("label"));
    CHECK(row.at("compile_includes_start_up").get<bool>() ==
          (name.starts_with("chain/value/jit/") || name.starts_with("chain/value/opencl/")));
    if (name.find("/floor/") == std::string::npos) {
      CHECK(std::abs(row.at("objective").get<double>() - 1081.2534849) < 1e-7);
    } else {
      CHECK(row.at("objective").is_null());
    }
  }
  for (const char* mode : {"value", "gradient", "jvp"}) {
    for (const std::string row :
         {"arena", "loops", "fused", "jit", "loops-scalar", "hand-scalar", "hand-simd", "floor"}) {
      CHECK(names.count(fmt::format("chain/{}/{}/n:919/ops:7", mode, row)) == (row != "jit" || has(Strategy::Jit)));
    }
  }

  CHECK(std::ranges::count(out, '\n') <= 45);
  CHECK(out.ends_with("\nAll the gradients agree with a hand-derived gradient and with finite differences.\n"));
  CHECK_THAT(out, ContainsSubstring(has(Strategy::Jit) ? "\nWhat fusion is worth: " : "jit is left out"));
}

TEST_CASE_METHOD(Shell, "lists sweep without repeats, and a pool that is not the default is in the name") {
  CHECK(names_of("--n 1,1e1,10 --ops 2 --ops 17 --strategy floor,floor --mode jvp --pool 3") ==
        Names{"chain/jvp/floor/n:1/ops:2/pool:3", "chain/jvp/floor/n:10/ops:2/pool:3",
              "chain/jvp/floor/n:1/ops:17/pool:3", "chain/jvp/floor/n:10/ops:17/pool:3"});
  CHECK(names_of("--strategy fused --mode value --pool 16") == Names{"chain/value/fused/n:919/ops:7"});
}

#ifdef VECFUSE_THREADS
TEST_CASE_METHOD(Shell, "each number of threads is a row of jit") {
  CHECK(names_of("--workload radon --n 40000 --mode gradient --strategy loops,jit --threads 1,2") ==
        Names{"model/gradient/loops/name:radon/n:40000", "model/gradient/jit/name:radon/n:40000",
              "model/gradient/jit/name:radon/n:40000/threads:2"});
  CHECK_THAT(out, ContainsSubstring("2 threads"));
  CHECK(status_of("--strategy loops --threads 2") == 2);
}

TEST_CASE_METHOD(Shell, "only the row jit rewrites the data") {
  const json report = report_of("--workload radon --n 100000 --mode value --strategy loops,jit,jit-plain");
  CHECK_THAT(out, ContainsSubstring("What fusion is worth: ") && ContainsSubstring("Rewriting the data: "));
  CHECK(report.at("benchmarks").at(0).at("scratch_bytes") > 100000 * sizeof(double));
  CHECK(report.at("benchmarks").at(2).at("name") == "model/value/jit-plain/name:radon/n:100000");
}
#endif

TEST_CASE_METHOD(Shell, "a chain of 1,000 ops passes its checks") {
  CHECK(status_of("--ops 1000 --pool 2 --check-only") == 0);
  CHECK_THAT(out, ContainsSubstring("passed") && ContainsSubstring("gradients agree") && !ContainsSubstring("/call"));
  CHECK(status_of("--mode value --strategy loops --check-only") == 0);
  CHECK(out.ends_with("\nAll the values agree. No derivative was run.\n"));
}

TEST_CASE_METHOD(Shell, "every workload passes its checks, down to one row") {
  CHECK(status_of("--workload radon,logistic,poisson,mixture --check-only") == 0);
  CHECK_THAT(out, ContainsSubstring("radon: n = 919") && ContainsSubstring("logistic: n = 3020"));
  CHECK(names_of("--workload radon,logistic,poisson,mixture --n 1 --strategy loops --mode hvp") ==
        Names{"model/hvp/loops/name:radon/n:1", "model/hvp/loops/name:logistic/n:1", "model/hvp/loops/name:poisson/n:1",
              "model/hvp/loops/name:mixture/n:1"});
}

TEST_CASE_METHOD(Shell, "the workloads with arrays pass their checks, down to one row") {
  CHECK(status_of("--workload mixture3,mixture3_by_hand,multinomial --n 1,300 --check-only") == 0);
  CHECK_THAT(out, ContainsSubstring("mixture3: n = 300, dimension = 8") &&
                      ContainsSubstring("multinomial: n = 1, dimension = 21"));
}

TEST_CASE_METHOD(Shell, "the mixture with an axis and the one by hand are the same function") {
  const json rows = report_of("--workload mixture3,mixture3_by_hand --strategy loops --mode value").at("benchmarks");
  REQUIRE(rows.size() == 2);
  CHECK(rows[0].at("name") == "model/value/loops/name:mixture3/n:10000");
  CHECK(rows[1].at("name") == "model/value/loops/name:mixture3_by_hand/n:10000");
  CHECK_THAT(rows[0].at("objective").get<double>(),
             Catch::Matchers::WithinRel(rows[1].at("objective").get<double>(), 1e-13));
}

TEST_CASE_METHOD(Shell, "a model is read from files") {
  CHECK(names_of("--model radon.vf --data radon.data.json --at radon.point.json --strategy fused --mode gradient") ==
        Names{"model/gradient/fused/name:radon/n:10"});

  file("quote\"\xff.vf", "data y[M], c\nparam a\noutput f = c * sum((y - a)^2)");
  file("y.csv", "y\n1\n2\n4\n");
  file("c.json", R"({"c": 0.5})");
  file("a.json", R"({"a": 2})");
  const json report = report_of("--model quote*.vf --data y.csv --data c.json --at a.json --strategy arena");
  REQUIRE(report.at("benchmarks").size() == 4);
  for (const json& row : report.at("benchmarks")) {
    CHECK(row.at("name").get<std::string>().ends_with("/arena/name:quote\"\uFFFD/n:3"));
    CHECK(row.at("objective").get<double>() == 2.5);
  }
}

TEST_CASE_METHOD(Shell, "a point gives the constrained values, and a seeded one meets the constraints") {
  file("m.vf", "data y[N, K]\nparam(simplex) p[N, K]\noutput f = sum(y * log(p))");
  file("y.json", R"({"y": [[1, 2], [3, 0]]})");
  file("p.json", R"({"p": [[0.5, 0.5], [0.2, 0.8]]})");
  file("bad.json", R"({"p": [[0.5, 0.5], [0.2, 0.7]]})");
  const std::string model = "--model m.vf --data y.json ";
  CHECK(status_of(model + "--check-only") == 0);
  CHECK_THAT(out, ContainsSubstring("dimension = 2, at a seeded point"));

  // Each simplex of two elements has the Jacobian sqrt(2) p[0] p[1].
  const json report = report_of(model + "--at p.json --strategy loops --mode value");
  CHECK_THAT(report.at("benchmarks").at(0).at("objective").get<double>(),
             Catch::Matchers::WithinRel(3 * std::log(0.5 * 0.2) + std::log(2 * 0.25 * 0.16), 1e-14));

  CHECK(status_of(model + "--at bad.json") == 2);
  CHECK_THAT(err, ContainsSubstring("p[1]") && ContainsSubstring("must sum to 1"));
}

TEST_CASE_METHOD(Shell, "a table whose numbers may have thousands marks needs its decimal mark") {
  file("m.vf", "data y[N]\nparam a\noutput f = sum(y) + 0 * a");
  file("y.csv", "y\n1.234\n987\n");
  const std::string flags = "--model m.vf --data y.csv --strategy loops --mode value";
  CHECK(status_of(flags) == 2);
  CHECK(report_of(flags + " --decimal comma").at("benchmarks").at(0).at("objective").get<double>() == 2221);
}

TEST_CASE_METHOD(Shell, "a NaN gives exit 1, no timings, and leaves the last report alone") {
  file("m.vf", "param a\noutput f = log(-a)");
  file("run.json", "earlier");
  CHECK(status_of("--model m.vf --json run.json") == 1);
  CHECK_THAT(err, ContainsSubstring("nan at this point"));
  CHECK_THAT(out, !ContainsSubstring("/call"));
  CHECK(io::read_text(path() / "run.json") == "earlier");
}

TEST_CASE_METHOD(Shell, "a check that had nothing to compare with does not pass") {
  const auto [objective, flags] = GENERATE(table<std::string, std::string>({
      {"select(a == 1, 5 * a, nan)", "--mode gradient"},
      {"select(a == 1, a^2, nan)", "--mode hvp"},
      {"1e15 + select(a == 1, 1, a)", "--mode jvp"},
      {"a", "--mode value --strategy arena"},
  }));
  file("m.vf", "param a\noutput f = " + objective);
  file("a.json", R"({"a": 1})");
  CHECK(status_of("--model m.vf --at a.json --check-only " + flags) == 4);
  CHECK_THAT(out, !ContainsSubstring("passed") && !ContainsSubstring("agree"));
  CHECK(status_of("--model m.vf --at a.json --min-time 0.001 " + flags) == 0);
  CHECK_THAT(out, !ContainsSubstring("passed") && ContainsSubstring("/call"));
}

TEST_CASE_METHOD(Shell, "bad arguments get one line that names the cause") {
  const auto [arguments, cause] = GENERATE(table<std::string, std::string>({
      {"--n 0", "--n: '0' is not a whole number"},
      {"--n -5", "--n: '-5'"},
      {"--n abc", "--n: 'abc'"},
      {"--n 1.5", "--n: '1.5'"},
      {"--n nan", "--n: 'nan'"},
      {"--n 5,", "--n: ''"},
      {"--n", "--n"},
      {"--ops 0", "--ops: '0'"},
      {"--pool 0", "--pool: '0'"},
      {"--strategy jitt", "'jitt' is unknown; choose from arena, loops"},
      {"--mode vjp", "'vjp' is unknown"},
      {"--mode hvp", "needs --model"},
      {"--min-time 0", "--min-time: '0'"},
      {"--min-time nan", "--min-time: 'nan'"},
      {"--n 919,1000000000000", "does not fit in memory"},
      {"--n 4294967296 --ops 4294967295", "does not fit in memory"},
      {"--n 99999999999999999999999", "does not fit in memory"},
      {"--n 1 --ops 100000000000", "does not fit in memory"},
      {"--pool 100000000000", "does not fit in memory"},
      {"--workload radon --n 1000000000000", "does not fit in memory"},
      {"--workload argon", "'argon' is unknown; choose from radon"},
      {"--workload radon --ops 3", "excludes"},
      {"--workload radon --strategy floor", "only the chain"},
      {"--data radon.data.json", "--model"},
      {"--model missing.vf", "missing.vf"},
      {"--model radon.vf --data radon.data.json --at radon.data.json", "radon.data.json"},
      {"--model radon.vf --data radon.data.json --json radon.data.json", "it is an input"},
      {"--json missing/run.json", "cannot write missing/run.json"},
      {"--json .", "it is a folder"},
      {"--json run.json --check-only", "excludes"},
      {"--fast", "--fast"},
  }));
  CAPTURE(arguments);
  CHECK(status_of(arguments) == 2);
  CHECK_THAT(err, ContainsSubstring(cause));
  CHECK(std::ranges::count(err, '\n') == 1);
  CHECK(out.empty());
}

TEST_CASE_METHOD(Shell, "asking for a strategy that this build lacks gives exit 3") {
  for (const Strategy strategy : {Strategy::Jit, Strategy::OpenCl}) {
    if (has(strategy)) continue;
    CHECK(status_of(fmt::format("--strategy arena,{}", to_string(strategy))) == 3);
    CHECK_THAT(err, ContainsSubstring(std::string(to_string(strategy))));
  }
}

TEST_CASE_METHOD(Shell, "--help and --version") {
  CHECK(status_of("--help") == 0);
  CHECK_THAT(out, ContainsSubstring("--min-time SECONDS"));
  CHECK(status_of("--version") == 0);
  CHECK(out.starts_with(fmt::format("fusebench {} (commit ", version())));
}

// `fusebench suite`, `ab` and `compare`, run as a user would.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "bench/harness/report.hpp"
#include "bench/track/record.hpp"
#include "bench/track/suite.hpp"
#include "bench/track/text.hpp"
#include "tests/bench/track/tracking.hpp"

using namespace vecfuse;
using namespace vecfuse::bench::track;
using namespace vecfuse::test;
namespace fs = std::filesystem;

namespace {

using Words = std::vector<std::string>;

const fs::path formats = VECFUSE_SOURCE "/tests/bench/formats";

Record read_record(const fs::path& path) { return parse_record(io::read_text(path), path.string()); }

}  // namespace

TEST_CASE_METHOD(Tracking, "every format version that was ever written is read") {
  for (int version = 1; version <= bench::kFormatVersion; ++version) {
    for (const char* kind : {"run", "suite-run"}) {
      const fs::path fixture = formats / fmt::format("{}-{}.json", kind, version);
      const Record record = read_record(fixture);
      CHECK(record.context.cpu == "AMD EPYC");
      const RowRecord* jit = record.find("chain/value/jit/n:919/ops:7");
      REQUIRE(jit != nullptr);
      CHECK(jit->call.size() == 5);
      CHECK(jit->compile.size() == (kind == std::string("run") ? 1 : 5));
      CHECK(std::abs(std::log10(jit->call[0]) + 6) < 0.5);
      CHECK(std::abs(std::log10(jit->compile[0]) + 2) < 0.5);
      CHECK(status_of(fmt::format("compare '{0}' '{0}'", fixture.string())) == 0);
    }
  }
  const Suite suite = parse_suite(io::read_text(formats / "1.suite"), "in/1.suite");
  REQUIRE(suite.jobs.size() == 5);
  CHECK(suite.jobs[1].arguments == Words{"--strategy", "jit,floor", "--min-time", "0.005", "--n", "10000"});
  CHECK(suite.jobs[3].arguments == Words{"--min-time", "0.02", "--workload", "mixture"});
  CHECK(suite.jobs[4].arguments ==
        Words{"--model", "in/my model.vf", "--data", "in/week#1.csv", "--at", "/at.json", "--min-time", "0.005"});
  CHECK(suite.jobs[4].origin == "in/1.suite:7");
}

TEST_CASE("a backslash continues a suite's line unless it is quoted") {
  const Suite suite =
      parse_suite("format_version 1\n--strategy floor\\\n--min-time 1\n--model 'a\\'\n--min-time 2", "s");
  REQUIRE(suite.jobs.size() == 3);
  CHECK(suite.jobs[0].arguments == Words{"--strategy", "floor", "--min-time", "1"});
  CHECK(suite.jobs[1].arguments.at(1) == "a\\");
}

TEST_CASE("a job for fewer strategies drops the flags of the others") {
  const Job job{"", {"--strategy", "loops,jit,opencl", "--threads", "1,2", "--device", "0", "--precision", "f32"}};
  CHECK(job.with_strategies({"loops"}).arguments == Words{"--strategy", "loops"});
  CHECK(job.with_strategies({"jit"}).arguments == Words{"--threads", "1,2", "--strategy", "jit"});
  CHECK(job.with_strategies({"opencl"}).strategies() == Words{"opencl"});
}

TEST_CASE("the project's suite is valid") {
  const fs::path file = VECFUSE_SOURCE "/bench/vecfuse.suite";
  CHECK(parse_suite(io::read_text(file), file).jobs.size() > 1);
}

TEST_CASE("Google Benchmark's repetitions are samples, and its other entries are no rows") {
  const Record record = read_record(formats / "google-benchmark.json");
  std::vector<std::pair<std::string, std::size_t>> rows;
  rows.reserve(record.rows.size());
  for (const RowRecord& each : record.rows) rows.emplace_back(each.name, each.call.size());
  CHECK(rows ==
        decltype(rows){{"repeated/repeats:3", 3}, {"summarised/repeats:2", 1}, {"sized/8", 1}, {"sized/64", 1}});
  REQUIRE(record.gaps.size() == 1);
  CHECK(record.gaps[0].cause == "no input");
  CHECK(record.gaps[0].failed);
}

TEST_CASE("a user's counters are not taken for fusebench's keys") {
  const std::string counters = R"("device": 1.0, "compile_ms": 30.0, "compile_samples": 3.0, "objective": 7.0)";
  const RowRecord plain = parse_record(document(row("a", 100, counters + R"(, "samples": 4096.0)")), "").rows.at(0);
  CHECK(plain.call == std::vector{100 * 1e-9});
  CHECK(plain.compile.empty());
  CHECK(plain.device.empty());
  CHECK_FALSE(plain.objective);

  const RowRecord own = parse_record(document(row("a", 100, counters + R"(, "samples": [4])")), "").rows.at(0);
  CHECK(own.call == std::vector{4 * 1e-9});
  CHECK(own.compile == std::vector{30 * 1e-3});
  CHECK(own.objective == 7);
}

TEST_CASE("benchmarks of one name are numbered as they were registered") {
  const auto entry = [](double time, int family, int instance) {
    return row(
        "a", time,
        fmt::format(R"("time_unit": "s", "family_index": {}, "per_family_instance_index": {})", family, instance));
  };
  const Record record =
      parse_record(document(entry(3, 10, 0) + "," + entry(1, 2, 0) + "," + entry(2, 2, 1) + "," + entry(4, 10, 0)), "");
  std::map<std::string, std::vector<double>> rows;
  for (const RowRecord& each : record.rows) rows[each.name] = each.call;
  CHECK(rows == decltype(rows){{"a #1", {1}}, {"a #2", {2}}, {"a #3", {3, 4}}});
}

TEST_CASE("custom statistics and fits of complexity are no rows") {
  const std::string extra = GENERATE(
      row("a_trimmed_mean", 5, R"("run_name": "a", "run_type": "aggregate", "aggregate_name": "trimmed_mean")"),
      std::string(R"({"name": "a_BigO", "real_coefficient": 1, "big_o": "N"}, {"name": "a_RMS", "rms": 0.1})"));
  const Record record = parse_record(document(row("a", 100) + "," + extra), "");
  REQUIRE(record.rows.size() == 1);
  CHECK(record.rows[0].call == std::vector{100 * 1e-9});
}

TEST_CASE_METHOD(Tracking, "compare converts units, keeps small times, and lists added and missing rows") {
  CHECK(compare(document(row("a", 990, R"("time_unit": "us")")), document(row("a", 1.01, R"("time_unit": "ms")"))) ==
        0);
  CHECK_THAT(out, ContainsSubstring("990 µs   1.01 ms    +2.0%") && ContainsSubstring("by the threshold alone"));

  const std::string base = R"({"benchmarks": [)" + row("a", 1.8) + "," + row("gone", 1) + "]}";
  const std::string next = document(row("a", 2.2) + "," + row("fresh", 1), R"("cpu": "any", "num_cpus": 2)");
  CHECK(compare(base, next) == 1);
  CHECK_THAT(out, ContainsSubstring("1.80 ns   2.20 ns   +22.2%") && ContainsSubstring("Added: fresh") &&
                      ContainsSubstring("Missing: gone"));
  CHECK(out.ends_with("\n1 regression\n"));
  CHECK(compare(base, next, "--threshold 25") == 0);
  CHECK(compare(document(row("a", 100), R"("num_cpus": 2)"), document(row("a", 105), R"("num_cpus": 2.0)")) == 0);
  CHECK(compare(base, document(row("a", 0, R"("error_occurred": true, "error_message": "wrong sum")"))) == 1);
  CHECK_THAT(out, ContainsSubstring("A benchmark failed: a: wrong sum"));
}

TEST_CASE_METHOD(Tracking, "a benchmark's error fails compare if it is new, or fusebench's") {
  const auto failed = [](const std::string& name) {
    return row(name, 0, R"("error_occurred": true, "error_message": "no GPU")");
  };
  const std::string skipping = document(row("a", 1) + "," + failed("b"));
  CHECK(compare(skipping, skipping) == 0);
  CHECK_THAT(out, ContainsSubstring("fails as it did in the base: b: no GPU"));
  CHECK(compare(document(row("a", 1)), skipping) == 1);

  const std::string wrong = document(row("a", 1) + "," + failed("chain/value/jit/n:1"));
  CHECK(compare(wrong, wrong) == 1);

  CHECK(compare(document(failed("b")), document(row("b", 1))) == 0);
  CHECK_THAT(out, ContainsSubstring("failed in the base: b: no GPU") && ContainsSubstring("Nothing to compare"));
  CHECK(compare(document(failed("b")), document(row("c", 1))) == 2);
}

TEST_CASE_METHOD(Tracking, "compare says where the times are too few, and counts what is unsure") {
  const auto twice = [](const std::string& name, double time) { return row(name, time) + "," + row(name, 1.2 * time); };
  const std::string base = document(twice("a", 100) + "," + twice("b", 100));
  CHECK(compare(base, document(twice("a", 200) + "," + twice("b", 110))) == 1);
  CHECK_THAT(out, ContainsSubstring("too few times  SLOWER") && ContainsSubstring("judged by the threshold") &&
                      !ContainsSubstring("single time"));
  CHECK(out.ends_with("\n1 regression, 1 unsure\n"));
  CHECK(compare(base, document(twice("b", 110)), "--markdown pr.md") == 0);
  CHECK(text_of("pr.md").starts_with("### Performance: No regression, 1 unsure\n"));
}

TEST_CASE_METHOD(Tracking, "a compiler's start-up is no regression") {
  const auto run = [](double compile_ms, bool start_up) {
    return document(
        row("a", 1, fmt::format(R"("compile_ms": {}, "compile_includes_start_up": {})", compile_ms, start_up)));
  };
  CHECK(compare(run(10, true), run(20, true)) == 1);
  CHECK(compare(run(10, false), run(20, true)) == 0);
  CHECK_THAT(out, ContainsSubstring("includes the compiler's start-up: a"));
}

TEST_CASE_METHOD(Tracking, "compare refuses another build or CPU unless told to go on") {
  const auto [base, next, cause] = GENERATE(table<std::string, std::string, std::string>({
      {R"("library_build_type": "release")", R"("library_build_type": "debug")", "release against debug"},
      {R"("build_type": "Debug")", R"("build_type": "Release")", "debug against release"},
      {R"("build_type": "Release")", R"("build_type": "Release+address")", "none against address"},
      {R"("cpu": "Xeon")", R"("cpu": "EPYC")", "another CPU: Xeon against EPYC"},
      {R"("caches": [{"level": 1, "size": 32}])", R"("caches": [{"level": 1, "size": 48}])", "by its caches"},
  }));
  CHECK(compare(document(row("a", 1), base), document(row("a", 1), next)) == 2);
  CHECK_THAT(err, ContainsSubstring(cause) && ContainsSubstring("--force"));
  CHECK(status_of("compare base.json new.json --force") == 0);
  CHECK_THAT(out, ContainsSubstring(cause));
}

TEST_CASE("a file that cannot be used is refused with the cause") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {" \n", "is empty"},
      {R"({"benchmarks": [{"name": "a", "real_ti)", "cut off"},
      {"{\"benchmarks\": [\n", "cut off"},
      {"{\n\"benchmarks\": oops}", "not valid JSON, on line 2"},
      {"name,real_time\na,1\n", "not a benchmark's JSON"},
      {R"({"J": 3})", "no list 'benchmarks'"},
      {document(""), "no rows"},
      {document("3"), "has no 'name'"},
      {document(R"({"name": "a", "stats": {}})"), "row 'a': it has no 'real_time'"},
      {document(row("a", -1)), "'real_time' holds something that is not a time"},
      {document(row("a", 1, R"("samples": [1, "x"])")), "'samples' holds"},
      {document(row("a", 1, R"("time_unit": "days")")), "unit 'days'"},
      {document(row("a", 1), R"("format_version": 99)"), "format version is 99"},
  }));
  CHECK_THROWS_WITH(parse_record(text, "f.json"), ContainsSubstring("f.json: ") && ContainsSubstring(cause));
}

TEST_CASE("a faulty suite is refused with its line") {
  const auto [text, cause] = GENERATE(table<std::string, std::string>({
      {"# nothing\n", "s: the file is empty"},
      {"--n 5\n", "s:1: not a suite file"},
      {"format_version 2\n--n 5", "s:1: its format version is 2"},
      {"format_version 1\n", "lists nothing"},
      {"format_version 1\n\n--n five", "s:3: --n: 'five'"},
      {"format_version 1\n--model 'a.vf", "s:2: a ' is not closed"},
      {"format_version 1\n--json=a.json", "s:2: --json has no place"},
  }));
  CHECK_THROWS_WITH(parse_suite(text, "s"), ContainsSubstring(cause));
}

TEST_CASE_METHOD(Tracking, "unusable input gives status 2 and one line, and harms no file") {
  const auto [arguments, cause] = GENERATE(table<std::string, std::string>({
      {"compare a.json b.json", "no row in common; a.json has a; b.json has b"},
      {"compare a.json missing.json", "missing.json"},
      {"compare a.json", "NEW is required"},
      {"compare a.json a.json --threshold -1", "--threshold: '-1'"},
      {"compare a.json b.json --markdown a.json", "it is an input"},
      {"report a.json twice.suite -o b.json", "twice.suite: not a benchmark's JSON"},
      {"report . -o b.json", "it is an input"},
      {"ab ./missing ./missing", "./missing: cannot run it"},
      {"ab true true --suite a.json --markdown a.json", "it is an input"},
      {"ab true true", "not a working fusebench"},
      {"ab a b --rounds 1", "--rounds: '1'"},
      {"suite twice.suite -o a.json", "twice.suite:3: the row chain/jvp/floor/n:1/ops:7 comes from twice.suite:2 too"},
  }));
  file("a.json", document(row("a", 1)));
  file("b.json", document(row("b", 1)));
  file("twice.suite", "format_version 1\n--n 1 --strategy floor --mode jvp\n--n 1 --strategy floor --mode jvp");
  CHECK(status_of(arguments) == 2);
  CHECK_THAT(err, ContainsSubstring(cause));
  CHECK(std::ranges::count(err, '\n') == 1);
  CHECK(text_of("a.json") + text_of("b.json") == document(row("a", 1)) + document(row("b", 1)));
}

TEST_CASE_METHOD(Tracking, "a suite runs a user's model into a history, which ab and report take up") {
  fs::create_directory(path() / "team");
  file("team/m.vf", "data y[N]\nparam a\noutput f = sum((y - a)^2)");
  file("team/y.csv", "y\n1\n2\n4\n");
  file(
      "team/s.suite",
      "format_version 1\n--n 5 --strategy floor --mode value\n--model m.vf --data y.csv --strategy loops --mode value");
  REQUIRE(status_of("suite team/s.suite --rounds 2 -o history/ --label v1/rc") == 0);
  const fs::path written = fs::directory_iterator(path() / "history")->path();
  CHECK(written.string().ends_with("Z-v1-rc.json"));
  const Record record = read_record(written);
  CHECK(record.context.revision == "v1/rc");
  REQUIRE(record.rows.size() == 2);
  CHECK(record.rows[1].name == "model/value/loops/name:m/n:3");
  CHECK(record.rows[1].call.size() == 2);
  CHECK(record.rows[1].compile.size() == 2);
  CHECK(status_of("report history") == 0);
  CHECK_THAT(text_of("report.html"), ContainsSubstring("m · n:3"));

  // The threshold is one that no clock could cross.
  file("team/old.suite", "format_version 1\n--model m.vf --data y.csv --strategy loops --mode value");
  const std::string ab =
      fmt::format("ab '{0}' '{0}' --suite team/s.suite --rounds 2 --threshold 1e30", VECFUSE_FUSEBENCH);
  CHECK(status_of(ab + " --base-suite team/old.suite") == 0);
  CHECK_THAT(out,
             ContainsSubstring("model/value/loops/name:m/n:3  call") && ContainsSubstring("Added: chain/value/floor"));

  file("team/m.vf", "param a\noutput f = log(-a)");
  CHECK(status_of(ab + " --markdown pr.md") == 1);
  CHECK_THAT(text_of("pr.md"), ContainsSubstring("A cross-check failed") && ContainsSubstring("s.suite:3"));
  CHECK(status_of("suite team/s.suite -o run.json") == 1);
  CHECK_FALSE(fs::exists(path() / "run.json"));
}

TEST_CASE_METHOD(Tracking, "ab's exit status and Markdown") {
  build_with_time("base", 100, R"("library_build_type": "release")");
  build_with_time("slow", 110);
  build_with_time("debug", 100, R"("library_build_type": "debug")");
  build("wrong", "echo 'fusebench: wrong sum' >&2; exit 1");
  build("crash", "kill -KILL $$");
  build("bare", "echo 'fusebench: no jit here' >&2; exit 3");
  const auto [builds, status, words] = GENERATE(table<std::string, int, std::string>({
      {"./base ./base", 0, "### Performance: No regression"},
      {"./base ./slow", 1, "| **+10.0%** | 1.100 | 1.100 to 1.100 | SLOWER (measured again, 4 pairs) |"},
      {"./slow ./base", 0, "| faster |"},
      {"./base ./debug", 2, "release against debug"},
      {"./base ./wrong", 1, "### Performance: 1 failed check"},
      {"./wrong ./base", 0, "- A cross-check failed in the base: `./wrong: the default chain: wrong sum`"},
      {"./base ./base --suite none.suite", 2, "### Performance: not compared"},
      {"./base ./crash", 2, "it crashed"},
      {"./base ./bare", 2, "no jit here"},
      {"./bare ./base", 2, "no row in common; ./bare: the default chain: no jit here"},
  }));
  CHECK(status_of("ab " + builds + " --rounds 2 --markdown pr.md") == status);
  CHECK_THAT(text_of("pr.md"), ContainsSubstring(words));
}

// Not under an emulator, whose own loader would answer.
TEST_CASE_METHOD(Tracking, "ab notes two programs that load one library", "[native]") {
  file("s.suite", "format_version 1\n--n 5 --strategy floor --mode value");
  fs::create_symlink(VECFUSE_FUSEBENCH, path() / "one");
  fs::create_symlink(VECFUSE_FUSEBENCH, path() / "other");
  const std::string flags = " --suite s.suite --rounds 2 --threshold 1e30";
  CHECK(status_of("ab ./one ./other" + flags) == 0);
  CHECK_THAT(out, ContainsSubstring("Both builds load the same library") && ContainsSubstring("libvecfuse"));
  CHECK(status_of("ab ./one ./one" + flags) == 0);
  CHECK_THAT(out, !ContainsSubstring("same library"));
}

TEST_CASE_METHOD(Tracking, "results for the standard output or error are added to a log") {
  const auto [arguments, words] = GENERATE(table<std::string, std::string>({
      {"compare a.json a.json --markdown /dev/stdout >>log", "No regression\n### Performance"},
      {"compare a.json a.json --markdown /dev/stderr 2>>log", "### Performance"},
      {"report a.json -o /dev/stdout >>log", "</html>"},
      {"suite s.suite --rounds 2 -o /dev/stdout >>log", "real_time"},
      {"suite s.suite --rounds 2 -o run.json >>log", "1 row of 2 samples is in run.json"},
      {"--n 5 --strategy floor --mode value --min-time 0.001 --json /dev/stdout >>log", "real_time"},
  }));
  file("a.json", document(row("a", 1)));
  file("s.suite", "format_version 1\n--n 5 --strategy floor --mode value");
  file("log", "earlier\n");
  CHECK(status_of(arguments) == 0);
  CHECK(text_of("log").starts_with("earlier\n"));
  CHECK_THAT(text_of("log"), ContainsSubstring(words) && !ContainsSubstring("in /dev/stdout"));
}

TEST_CASE_METHOD(Tracking, "a compile that was only interrupted is no regression") {
  const auto run = [](double wall_ms) {
    return document(row("a", 1, fmt::format(R"("samples": [1], "compile_ms": {}, "compile_cpu_ms": 10)", wall_ms)));
  };
  CHECK(compare(run(10), run(30)) == 0);
}

TEST_CASE_METHOD(Tracking, "a script's --help is the comment at its top") {
  const std::string script = GENERATE("ab", "ab-trials", "fuzz");
  const Outcome outcome = run_in(*this, VECFUSE_SOURCE "/scripts/" + script, "--help");
  CHECK(outcome.status == 0);
  CHECK(outcome.out.starts_with("scripts/" + script + " "));
  CHECK(outcome.err.empty());
}

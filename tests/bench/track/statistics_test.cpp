// The verdicts of `ab` and `compare`, on seeded synthetic times.

#include "bench/track/statistics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bench/track/ab.hpp"
#include "bench/track/comparison.hpp"
#include "bench/track/executable.hpp"
#include "bench/track/row_name.hpp"
#include "tests/bench/track/synthetic.hpp"
#include "tests/support/catch.hpp"
#include "vecfuse/error.hpp"

using namespace vecfuse;
using namespace vecfuse::bench;
using namespace vecfuse::bench::track;

namespace {

using Names = std::vector<std::string>;
Names slower(const Comparison& comparison) {
  Names names;
  for (const Finding& finding : comparison.findings) {
    if (finding.verdict != Verdict::Slower) continue;
    names.push_back(RowName::parse(finding.name)->strategy + (finding.quantity == Quantity::Compile ? " compile" : ""));
  }
  return names;
}

/// A shared runner: processes differ by 5%, and bursts of a few processes slow everything by 40%.
class Runner {
 public:
  explicit Runner(std::uint64_t seed) : random_(seed) {}

  /// `factor` is given a strategy, or a strategy and ` compile`.
  Side side(const std::string& name, const std::function<double(const std::string&)>& factor) {
    return {name, {Job{"suite:2"}.with_strategies({"loops", "jit", "floor"})}, [=, this](const Job& job) {
              order += name;
              last_strategies = {"loops", "jit", "floor"};
              std::erase_if(last_strategies,
                            [&](auto& each) { return job.arguments.back().find(each) == std::string::npos; });
              in_burst_ = random_.chance(in_burst_ ? 0.7 : 0.08);
              const double speed = in_burst_ ? 1.4 : 1;
              Record record;
              for (const std::string& strategy : last_strategies) {
                record.rows.push_back({row_of(strategy), {noisy(random_, 1e-6 * speed * factor(strategy), 0.05)}});
                if (strategy != "jit") continue;
                record.rows.back().compile = {noisy(random_, 5e-3 * speed * factor("jit compile"), 0.05)};
              }
              return record;
            }};
  }

  Comparison race(const std::function<double(const std::string&)>& factor, double threshold = 0.05) {
    return ab(side("a", [](auto&) { return 1; }), side("b", factor), {threshold}, 10, [](auto&) {});
  }

  Comparison race(const std::string& slowed, double factor, double threshold = 0.05) {
    return race([=](const std::string& what) { return what == slowed ? factor : 1; }, threshold);
  }

  std::string order;
  Names last_strategies;

 private:
  Random random_;
  bool in_burst_ = false;
};

}  // namespace

TEST_CASE("critical values are those of the tables") {
  const auto [chance, freedom, t] = GENERATE(table<double, double, double>({{0.05, 1, 12.706},
                                                                            {0.05, 2, 4.303},
                                                                            {0.05, 5, 2.571},
                                                                            {0.01, 10, 3.169},
                                                                            {0.001, 7, 5.408},
                                                                            {0.001, 120, 3.373}}));
  CHECK(std::abs(critical_t(chance, freedom) - t) < 5e-4);
}

TEST_CASE("a level leaves out the outer fifths") {
  const Estimate estimate = trimmed_level({std::exp(-50), std::exp(1), std::exp(2), std::exp(3), std::exp(90)});
  CHECK(std::abs(estimate.value - 2) < 1e-12);
  CHECK(std::abs(estimate.variance - 4.0 / 6) < 1e-12);  // Of 1 1 2 3 3, over 3 × 2.
  CHECK(estimate.freedom == 2);
}

TEST_CASE("a level for an interval keeps all of a few times") {
  const Estimate estimate = level({std::exp(0), std::exp(1), std::exp(2), std::exp(3), std::exp(9)});
  CHECK(std::abs(estimate.value - 3) < 1e-12);
  CHECK(std::abs(estimate.variance - 50.0 / 20) < 1e-12);
  CHECK(estimate.freedom == 4);
  CHECK(level(std::vector<double>(10, 1)).freedom == 5);
}

TEST_CASE("fractional degrees of freedom give a critical value that is close, and never too small") {
  const auto [chance, freedom, t] =
      GENERATE(table<double, double, double>({{0.05, 1.5, 6.0167}, {0.05, 2.5, 3.5747}, {0.05, 4.5, 2.6589}}));
  CHECK(critical_t(chance, freedom) >= t);
  CHECK(critical_t(chance, freedom) < 1.03 * t);
}

TEST_CASE("intervals hold the true ratio 19 times in 20") {
  const bool paired = GENERATE(false, true);
  Random random(1);
  int held = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    const std::vector<double> base = draw(random, 10, 1, 0.02);
    const std::vector<double> next = draw(random, paired ? 10 : 25, 1.1, 0.06);
    const Interval interval =
        *to_change(paired ? paired_ratio(base, next) : ratio_of(level(base), level(next)), 1).interval;
    held += interval.low < 1.1 && 1.1 < interval.high ? 1 : 0;
  }
  CHECK(held > 1860);
  CHECK(held < 1950);
}

TEST_CASE("many rows raise no more false alarms than one") {
  Random random(2);
  Factors times;
  for (int row = 0; row < 60; ++row) times[std::to_string(row)] = 1;
  int alarms = 0;
  // With no threshold to help, and rows tested singly, four trials in five would.
  for (int trial = 0; trial < 40; ++trial) {
    const Record base = stored(random, times);
    alarms += compare(base, stored(random, times), {0}).passed() ? 0 : 1;
  }
  CHECK(alarms <= 3);
}

TEST_CASE("a few repetitions show a large change, and seldom a false one") {
  const std::size_t repetitions = GENERATE(2U, 3U, 4U, 5U);
  Random random(14);
  // Of 100 rows, the first 20 are slowed, and the last `wild` have five times the noise.
  const auto run = [&](double factor, double noise, int wild) {
    Record record;
    for (int row = 0; row < 100; ++row) {
      std::vector<double> times(repetitions, row < 20 ? factor : 1);
      for (double& time : times) time *= std::exp(random.normal(0, row < 100 - wild ? noise : 5 * noise));
      record.rows.push_back({std::to_string(row), times});
    }
    return record;
  };
  const auto [noise, wild] = GENERATE(table<double, int>({{0.02, 0}, {0.02, 5}, {0.1, 0}}));
  std::size_t found = 0;
  int false_alarms = 0;
  for (int trial = 0; trial < 100; ++trial) {
    const Record base = run(1, noise, wild);
    false_alarms += compare(base, run(1, noise, wild), {}).passed() ? 0 : 1;
    if (trial < 10) found += compare(base, run(std::exp(13 * noise), noise, wild), {}).count(Verdict::Slower);
  }
  CAPTURE(repetitions, noise, wild);
  CHECK(false_alarms <= 10);
  CHECK(found >= 190);
}

TEST_CASE("compare needs a change that is both large and certain") {
  const auto [time, noise, threshold, verdict] = GENERATE(table<double, double, double, Verdict>({
      {1.1, 0.02, 0.05, Verdict::Slower},
      {1.1, 0.02, 0.15, Verdict::Same},
      {1.03, 0.002, 0.05, Verdict::Same},
      {1.03, 0.002, 0.02, Verdict::Slower},
      {0.8, 0.02, 0.05, Verdict::Faster},
      {1.1, 0.5, 0.05, Verdict::Unsure},
      {0.9, 0.5, 0.05, Verdict::Unsure},
      {1, 0.9, 0.05, Verdict::Unsure},
  }));
  Random first(3);
  Random second(3);
  const Record base = stored(first, {{"jit", 1}}, noise);
  CHECK(compare(base, stored(second, {{"jit", time}}, noise), {threshold}).findings.at(0).verdict == verdict);
}

TEST_CASE("compare takes the machine's drift out") {
  Random random(4);
  const Record base = stored(random, {{"jit", 1}, {"loops", 3}, {"floor", 1}, {"hand-simd", 1}, {"hand-scalar", 2}});
  const auto slower_in = [&](const Factors& times) { return slower(compare(base, stored(random, times), {})); };
  CHECK(slower_in({{"jit", 1.3}, {"loops", 3.9}, {"floor", 1.3}, {"hand-simd", 1.3}, {"hand-scalar", 2.6}}).empty());
  CHECK(slower_in({{"jit", 1.5}, {"loops", 3.9}, {"floor", 1.3}, {"hand-simd", 1.3}}) == Names{"jit"});
  CHECK(slower_in({{"jit", 1}, {"loops", 2.4}, {"floor", 0.8}}) == Names{"jit"});
  CHECK(slower_in({{"jit", 1.3}, {"loops", 3.9}}) == Names{"jit", "loops"});
  // One reference row that goes its own way hides nothing.
  CHECK(slower_in({{"jit", 1.15}, {"loops", 3}, {"floor", 2}, {"hand-simd", 1}, {"hand-scalar", 2}}) == Names{"jit"});
  // Reference rows that disagree leave the drift in doubt.
  CHECK(slower_in({{"jit", 1.15}, {"floor", 0.85}, {"hand-simd", 1}, {"hand-scalar", 2.3}}).empty());
}

TEST_CASE("reference rows are judged only if neither side has another") {
  Random random(12);
  const Record floor = stored(random, {{"floor", 1}});
  CHECK(slower(compare(floor, stored(random, {{"floor", 1.3}}), {})) == Names{"floor"});
  const Record jit = stored(random, {{"floor", 1}, {"jit", 1}});
  CHECK_THROWS_WITH(compare(jit, floor, {}), ContainsSubstring("no row in common but reference rows"));
  CHECK_THROWS_WITH(compare(floor, jit, {}), ContainsSubstring("no row in common but reference rows"));
  CHECK_THROWS_WITH(compare(jit, stored(random, {{"floor", 1}, {"loops", 1}}), {}),
                    ContainsSubstring("has " + row_of("jit")) && ContainsSubstring("has " + row_of("loops")));
}

TEST_CASE("a device's drift is not the host's") {
  Random random(5);
  Record base = stored(random, {{"floor", 1}, {"hand-opencl", 1}, {"jit", 1}, {"opencl", 1}});
  Record next = stored(random, {{"floor", 1}, {"hand-opencl", 2}, {"jit", 1.2}, {"opencl", 2}});
  for (Record* record : {&base, &next}) record->rows[1].device = record->rows[3].device = "a GPU";
  CHECK(slower(compare(base, next, {})) == Names{"jit"});
  next.rows[3].device = "another";
  CHECK_THROWS_WITH(compare(base, next, {}), ContainsSubstring("another device: a GPU against another"));
}

TEST_CASE("compare tracks compile times that someone waits for") {
  const auto [samples, seconds, factor, alarms] =
      GENERATE(table<std::size_t, double, double, bool>({{20, 5e-3, 1.15, true},
                                                         {20, 5e-3, 1, false},
                                                         {20, 5e-5, 3, false},
                                                         {1, 5e-3, 1.15, false},
                                                         {1, 5e-3, 1.5, true}}));
  Random random(6);
  Record base = stored(random, {{"jit", 1}});
  Record next = base;
  base.rows[0].compile = draw(random, samples, seconds, 0.02);
  for (const double time : base.rows[0].compile) next.rows[0].compile.push_back(factor * time);
  CHECK(slower(compare(base, next, {})) == (alarms ? Names{"jit compile"} : Names{}));
}

TEST_CASE("a single compile time must cross its bar with and without the drift") {
  const auto [machine, compile, verdict] = GENERATE(table<double, double, Verdict>({{0.8, 1.3, Verdict::Unsure},
                                                                                    {0.8, 1.5, Verdict::Slower},
                                                                                    {1.5, 1.5, Verdict::Same},
                                                                                    {1.3, 0.8, Verdict::Unsure}}));
  const Record base{.rows = {{row_of("jit"), {1}, {1}}, {row_of("floor"), {1}}}};
  const Record next{.rows = {{row_of("jit"), {machine}, {compile}}, {row_of("floor"), {machine}}}};
  CHECK(compare(base, next, {}).findings.at(1).verdict == verdict);
}

TEST_CASE("ab is quiet on unchanged code, and names what is 10% slower") {
  int false_alarms = 0;
  int found = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    false_alarms += Runner(seed).race("nothing", 1).passed() ? 0 : 1;
    found += slower(Runner(seed).race("jit", 1.1)) == Names{"jit"} ? 1 : 0;
  }
  CHECK(false_alarms <= 1);
  CHECK(found >= 90);
  CHECK(slower(Runner(1).race("jit compile", 1.3)) == Names{"jit compile"});
  CHECK(Runner(1).race("jit", 1.1, 0.25).passed());
  CHECK(Runner(1).race("floor", 1.5).passed());
}

TEST_CASE("ab alternates, and measures only suspect rows again") {
  Runner runner(7);
  const Comparison comparison = runner.race("jit", 3, 0.5);
  CHECK(runner.order.starts_with("baabbaabba"));
  CHECK(runner.order.size() == std::size_t{2} * (1 + 10 + 20));
  CHECK(runner.last_strategies == Names{"jit"});
  for (const Finding& finding : comparison.findings)
    CHECK(finding.fresh_pairs == (finding.name == row_of("jit") ? 20U : 0U));
}

TEST_CASE("ab does not report what a second measurement does not show") {
  Runner runner(8);
  const auto slow_at_first = [&](const std::string& what) {
    return what == "jit" && runner.order.size() <= 22 ? 3 : 1;
  };
  const Comparison comparison = runner.race(slow_at_first);
  CHECK(comparison.passed());
  CHECK(std::ranges::find(comparison.findings, row_of("jit"), &Finding::name)->fresh_pairs >= 20);
}

TEST_CASE("ab does not track a short compile that was once interrupted") {
  Runner runner(8);
  const auto compiling_in = [&](double share) {
    return [&, share](const std::string& what) { return what == "jit compile" && runner.order.size() > 2 ? share : 1; };
  };
  const Comparison comparison =
      ab(runner.side("a", compiling_in(0.01)), runner.side("b", compiling_in(0.03)), {}, 10, [](auto&) {});
  CHECK(comparison.passed());
  CHECK(std::ranges::count(comparison.findings, Quantity::Compile, &Finding::quantity) == 0);
}

TEST_CASE("ab compares what an older base can run") {
  Runner runner(9);
  const Side base = runner.side("a", [](const std::string& what) {
    if (what == "loops") throw Error(Error::Kind::Usage, "'loops' is unknown");
    return 1;
  });
  const Comparison comparison = ab(base, runner.side("b", [](auto&) { return 2; }), {}, 10, [](auto&) {});
  CHECK(comparison.added == Names{row_of("loops")});
  CHECK(slower(comparison) == Names{"jit", "jit compile"});
  CHECK(comparison.notes.at(0).detail == "'loops' is unknown");
}

TEST_CASE("ab compares each mode that a strategy of the base has") {
  const auto side = [](const std::string& name, double time, const Names& lacking) {
    return Side{name, {Job{"suite:2", {"--mode", "value,hvp", "--strategy", "loops,jit"}}}, [=](const Job& job) {
                  Record record;
                  for (const std::string& mode : job.modes()) {
                    for (const std::string& strategy : job.strategies()) {
                      const std::string row = fmt::format("model/{}/{}/n:1", mode, strategy);
                      if (std::ranges::count(lacking, row) > 0) throw Error(Error::Kind::Usage, "unknown");
                      record.rows.push_back({row, {time}});
                    }
                  }
                  return record;
                }};
  };
  const Names lacking = GENERATE(Names{"model/hvp/jit/n:1"}, Names{"model/hvp/loops/n:1", "model/hvp/jit/n:1"});
  const Comparison comparison = ab(side("a", 1, lacking), side("b", 2, {}), {}, 2, [](auto&) {});
  CHECK(comparison.added == lacking);
  CHECK(comparison.count(Verdict::Slower) == 4 - lacking.size());
}

TEST_CASE("a cross-check fails ab only in the new build") {
  const std::size_t sound_processes = GENERATE(0U, 5U);
  Runner runner(13);
  const Side sound = runner.side("a", [](auto&) { return 1; });
  const Side wrong = runner.side("b", [&](const std::string& what) {
    if (what == "loops" && runner.order.size() > sound_processes) throw FailedCheck("wrong sum");
    return 1;
  });
  const Comparison mended = ab(wrong, sound, {1}, 10, [](auto&) {});
  CHECK(mended.passed());
  CHECK(mended.notes.at(0).detail == "wrong sum");
  CHECK(mended.tests() == (sound_processes == 0 ? 2U : 0U));
  runner.order.clear();
  CHECK(ab(sound, wrong, {1}, 10, [](auto&) {}).failures.size() == 1);
  CHECK(ab(wrong, wrong, {1}, 10, [](auto&) {}).failures.size() == 1);
}

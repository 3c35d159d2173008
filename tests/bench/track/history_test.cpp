// The steps in a history of runs, on seeded synthetic times.

#include "bench/track/history.hpp"

#include <algorithm>

#include "bench/track/statistics.hpp"
#include "tests/bench/track/synthetic.hpp"
#include "tests/support/catch.hpp"

using namespace vecfuse::bench;
using namespace vecfuse::bench::track;

namespace {

std::vector<Step> steps_in(Random& random, const std::vector<double>& times, double between_runs) {
  std::vector<Estimate> levels;
  levels.reserve(times.size());
  for (const double time : times) {
    levels.push_back(level(draw(random, 20, time * std::exp(random.normal(0, between_runs)), 0.02)));
  }
  return find_steps(levels, 0.05, 50);
}

}  // namespace

TEST_CASE("steps are found where a level changes, and nowhere else") {
  Random random(10);
  std::vector<double> times(60, 1.0);
  int false_steps = 0;
  for (int trial = 0; trial < 50; ++trial) false_steps += steps_in(random, times, 0.04).empty() ? 0 : 1;
  CHECK(false_steps == 0);

  times[10] = 2;
  std::fill(times.begin() + 25, times.begin() + 28, 1.2);
  std::fill(times.begin() + 28, times.begin() + 45, 0.8);
  std::fill(times.begin() + 45, times.end(), 0.82);
  const std::vector<Step> steps = steps_in(random, times, 0.01);
  REQUIRE(steps.size() == 2);
  CHECK(steps[0].at == 25);
  CHECK(std::abs(steps[0].ratio - 1.2) < 0.03);
  CHECK(steps[1].at == 28);
  CHECK(steps_in(random, {1, 1.2}, 0).size() == 1);
  CHECK(steps_in(random, {1, 1.02}, 0).empty());
}

TEST_CASE("interrupted samples make no step in a short history, and hide none from the other runs") {
  const std::size_t rounds = GENERATE(3U, 8U, 20U);
  Random random(15);
  int false_steps = 0;
  int found = 0;
  for (int trial = 0; trial < 100; ++trial) {
    // A third of one run's samples take five times as long.
    const auto run = [&](double time, bool is_busy) {
      std::vector<double> samples(rounds, time);
      for (std::size_t k = 0; k < rounds; ++k)
        samples[k] *= std::exp(random.normal(0, 0.02)) * (is_busy && k % 3 == 0 ? 5 : 1);
      return trimmed_level(samples);
    };
    false_steps += find_steps({run(1, true), run(1, false), run(1, false)}, 0.05, 10).empty() ? 0 : 1;
    const std::vector<Step> steps = find_steps({run(1, true), run(1, false), run(1, false), run(1.2, false)}, 0.05, 10);
    found += steps.size() == 1 && steps[0].at == 3 && std::abs(steps[0].ratio - 1.2) < 0.07 ? 1 : 0;
  }
  CAPTURE(rounds);
  CHECK(false_steps == 0);
  CHECK(found >= 90);
}

TEST_CASE("a step is marked at a run on its new level") {
  const auto [times, expected] = GENERATE(table<std::vector<double>, std::vector<std::size_t>>({
      {{100, 100, 100, 100, 130, 100, 130, 130, 130, 130}, {6}},
      {{130, 130, 130, 130, 100, 130, 100, 100, 100, 100}, {6}},
      {{100, 100, 100, 100, 130, 100, 130, 100, 100, 100}, {}},
  }));
  std::vector<Estimate> levels;
  for (const double time : times) levels.push_back(level({time}));
  std::vector<std::size_t> runs;
  for (const Step& step : find_steps(levels, 0.05, 1)) runs.push_back(step.at);
  CHECK(runs == expected);
}

TEST_CASE("a history keeps devices apart, with their reference rows") {
  std::vector<Record> runs;
  for (int run = 0; run < 6; ++run) {
    const double time = run < 4 ? 1 : 3;
    const std::string device = run < 4 ? "a GPU, f32" : "a GPU, f64";
    runs.push_back({.rows = {{.name = row_of("opencl"), .call = {2 * time}, .device = device},
                             {.name = row_of("hand-opencl"), .call = {time}, .device = device}}});
  }
  const std::vector<Series> series = trace(runs, 0.05).timelines.at(0).series;
  REQUIRE(series.size() == 2);
  CHECK(series[1].condition == "a GPU, f64");
  CHECK(series[1].readings.at(0).run == 4);
  CHECK(std::abs(series[1].readings.at(0).time - 6) < 1e-9);
}

TEST_CASE("a single compile time makes no step from start-up or drift") {
  const auto [machine, compile, start_up, steps] = GENERATE(table<double, double, bool, bool>(
      {{1, 2, false, true}, {1, 1.5, false, false}, {1, 2, true, false}, {0.8, 1.3, false, false}}));
  const Record base{.rows = {{row_of("jit"), {1}, {1}}, {row_of("floor"), {1}}}};
  Record next{.rows = {{row_of("jit"), {machine}, {compile}}, {row_of("floor"), {machine}}}};
  next.rows[0].compile_includes_start_up = start_up;
  const Timeline timeline = trace({base, next}, 0.05).timelines.at(1);
  CHECK(timeline.series.size() == (start_up ? 2U : 1U));
  CHECK((timeline.series.back().readings.back().step != 1) == steps);
}

TEST_CASE("a history has no step where the machine drifts or changes") {
  Random random(11);
  std::vector<Record> runs;
  for (int run = 0; run < 16; ++run) {
    const double machine = run < 4 ? 1 : 1.3;
    const bool other_cpu = run == 6 || run == 7;
    runs.push_back(stored(random, {{"floor", machine}, {"jit", machine * (run < 12 ? 1 : 1.2) * (other_cpu ? 2 : 1)}}));
    runs.back().context.cpu = other_cpu ? "other" : "usual";
  }
  const History history = trace(runs, 0.05);
  CHECK(history.machines == 2);
  for (const Timeline& timeline : history.timelines) {
    for (const Series& series : timeline.series) {
      for (const Reading& reading : series.readings)
        CHECK((reading.step != 1) == (timeline.name == row_of("jit") && reading.run == 12));
    }
  }
}

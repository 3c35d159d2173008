#include "bench/harness/timing.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

namespace vecfuse::bench {
namespace {

constexpr double kMinRounds = 5;
constexpr double kMaxRounds = 41;
/// A sample is at least this long where it can be, so that the clock's cost does not show.
constexpr double kMinSampleSeconds = 1e-3;
/// Far shorter than a scheduler's time slice, so that most samples run undisturbed even on a busy machine.
constexpr double kBusySampleSeconds = 0.4e-3;

constexpr double kMaxSteadyRange = 1.2;
constexpr double kMaxSteadySpread = 0.5;

void call_repeatedly(const Function& function, Inputs& inputs, std::int64_t calls) {
  for (std::int64_t call = 0; call < calls; ++call) function(inputs.next());
}

/// The least of three estimates, since an interruption would shorten all of a row's samples.
double estimate_call_seconds(const Function& function, Inputs& inputs) {
  double least = INFINITY;
  int estimates = 0;
  for (std::int64_t calls = 1; estimates < 3;) {
    const Stopwatch stopwatch;
    call_repeatedly(function, inputs, calls);
    const double seconds = stopwatch.seconds();
    if (seconds < kMinSampleSeconds / 4) {
      calls *= 2;
      continue;
    }
    least = std::min(least, seconds / static_cast<double>(calls));
    if (seconds > 50 * kMinSampleSeconds) break;
    ++estimates;
  }
  return least;
}

/// Owns Google Benchmark's global list of benchmarks while it lives, and takes in their results.
class Rounds : public benchmark::BenchmarkReporter {
 public:
  Rounds() {
    // The last two overrule variables in the environment. Google Benchmark keeps a pointer to the first.
    static std::array<std::string, 4> words{"fusebench", "--benchmark_enable_random_interleaving=true",
                                            "--benchmark_list_tests=false", "--benchmark_out="};
    std::array<char*, words.size() + 1> arguments{};
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    int count = words.size();
    benchmark::Initialize(&count, arguments.data());
  }
  Rounds(const Rounds&) = delete;
  Rounds& operator=(const Rounds&) = delete;
  ~Rounds() override { benchmark::ClearRegisteredBenchmarks(); }

  void add(const Implementation& implementation, Inputs& inputs, std::int64_t calls) {
    [[maybe_unused]] const auto sample = [this, row = timings_.size(), &implementation, &inputs,
                                          calls](benchmark::State& state) {
      const Function& function = implementation.function;
      const auto device_time = [&] { return implementation.device_time ? implementation.device_time() : DeviceTime{}; };
      // Untimed: brings back this row's code and scratch memory, and lets the clock rate settle after the last row.
      call_repeatedly(function, inputs, calls / 8);
      const DeviceTime before = device_time();
      for ([[maybe_unused]] auto iteration : state) function(inputs.next());
      const DeviceTime after = device_time();
      if (after.kernels == 0) return;
      timings_[row].kernel_samples.push_back(1e6 * (after.kernels - before.kernels) / static_cast<double>(calls));
      timings_[row].transfer_samples.push_back(1e6 * (after.transfers - before.transfers) / static_cast<double>(calls));
    };
#ifndef __clang_analyzer__  // It cannot see that the library takes ownership, and reports a leak in the library's
                            // header.
    benchmark::RegisterBenchmark(std::to_string(timings_.size()).c_str(), sample)
        ->Iterations(calls)
        ->Repetitions(1)
        ->UseRealTime()
        ->Unit(benchmark::kMicrosecond);
#endif
    timings_.push_back({.is_on_one_thread = implementation.info.device.empty() && implementation.info.threads == 1});
  }

  void run_one() { benchmark::RunSpecifiedBenchmarks(this, "."); }
  const std::vector<Timing>& timings() const { return timings_; }

  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      Timing& timing = timings_.at(std::stoul(run.run_name.function_name));
      timing.samples.push_back(run.GetAdjustedRealTime());
      timing.cpu_samples.push_back(run.GetAdjustedCPUTime());
      timing.calls += run.iterations;
    }
  }

 private:
  std::vector<Timing> timings_;
};

/// Whether other processes took time from more than a quarter of the samples.
bool is_busy(const std::vector<Timing>& timings) {
  std::size_t samples = 0;
  std::size_t interrupted = 0;
  for (const Timing& timing : timings) {
    for (std::size_t k = 0; timing.is_on_one_thread && k < timing.samples.size(); ++k, ++samples) {
      if (timing.samples[k] > kMaxSteadyRange * timing.cpu_samples[k]) ++interrupted;
    }
  }
  return 4 * interrupted > samples;
}

}  // namespace

Interval Timing::range() const {
  const double margin = std::min(0.98 / std::sqrt(static_cast<double>(samples.size())), 0.5);
  const double low = quantile(samples, 0.5 - margin);
  // Calls that outlast a time slice are all slowed alike, which only their CPU time shows. A coarse clock reads 0.
  const double cpu = is_on_one_thread ? median(cpu_samples) : 0;
  return {cpu > 0 ? std::min(low, cpu) : low, quantile(samples, 0.5 + margin)};
}

bool Timing::is_steady() const {
  const auto [low, high] = range();
  return high <= kMaxSteadyRange * low && spread(samples) <= kMaxSteadySpread;
}

std::vector<Timing> time_rounds(const std::vector<Implementation>& implementations, Inputs& inputs, double seconds,
                                const RoundObserver& observer) {
  std::vector<double> call_seconds;
  call_seconds.reserve(implementations.size());
  for (const Implementation& implementation : implementations) {
    call_seconds.push_back(estimate_call_seconds(implementation.function, inputs));
  }
  const double slowest_call = call_seconds.empty() ? 0 : std::ranges::max(call_seconds);

  const auto measure = [&](double count, double sample_seconds, bool stops_if_busy) {
    Rounds rounds;
    for (std::size_t row = 0; row < implementations.size(); ++row) {
      rounds.add(implementations[row], inputs,
                 static_cast<std::int64_t>(std::ceil(sample_seconds / call_seconds[row])));
    }
    const auto total = static_cast<std::size_t>(count);
    // On a busy machine the samples take longer than they were meant to, and the last rounds are dropped.
    const double deadline = 1.5 * seconds * static_cast<double>(implementations.size());
    const Stopwatch stopwatch;
    for (std::size_t round = 1; round <= total; ++round) {
      const bool may_stop = static_cast<double>(round) > kMinRounds;
      if (may_stop && (stopwatch.seconds() > deadline || (stops_if_busy && is_busy(rounds.timings())))) break;
      observer(round, total);
      rounds.run_one();
    }
    return rounds.timings();
  };

  const double count =
      std::clamp(std::floor(seconds / std::max(kMinSampleSeconds, slowest_call)), kMinRounds, kMaxRounds);
  const bool can_shorten = seconds / count > 2 * kMinSampleSeconds && slowest_call < seconds / kMinRounds;
  std::vector<Timing> timings = measure(count, seconds / count, can_shorten);
  if (!can_shorten || !is_busy(timings)) return timings;
  return measure(std::floor(seconds / kBusySampleSeconds), kBusySampleSeconds, false);
}

double quantile(std::vector<double> samples, double fraction) {
  std::ranges::sort(samples);
  const double position = fraction * static_cast<double>(samples.size() - 1);
  const double below = std::floor(position);
  return std::lerp(samples[static_cast<std::size_t>(below)], samples[static_cast<std::size_t>(std::ceil(position))],
                   position - below);
}

}  // namespace vecfuse::bench

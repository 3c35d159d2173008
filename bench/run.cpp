#include "bench/run.hpp"

#include <fmt/format.h>

#include <ostream>
#include <set>

#include "bench/chain/chain.hpp"
#include "bench/harness/check.hpp"
#include "bench/harness/destination.hpp"
#include "bench/harness/machine.hpp"
#include "bench/harness/report.hpp"
#include "bench/models/models.hpp"

namespace vecfuse::bench {
namespace {

Standings time_benchmark(Benchmark& benchmark, const Verdict& verdict, double min_time, const Progress& progress) {
  const std::vector<Timing> timings =
      time_rounds(benchmark.implementations, benchmark.inputs, min_time, [&](std::size_t round, std::size_t rounds) {
        progress.show(fmt::format("timing, round {} of {}", round, rounds));
      });
  Standings standings{benchmark.title};
  for (std::size_t row = 0; row < timings.size(); ++row) {
    standings.add({benchmark.implementations[row].info, verdict.objectives[row], timings[row]});
  }
  return standings;
}

}  // namespace

BenchmarkList schedule(const Settings& settings) {
  return settings.model || !settings.workloads.empty() ? schedule_models(settings) : schedule_chains(settings);
}

Checks run(const BenchmarkList& benchmarks, const Settings& settings, const Console& console) {
  std::vector<std::filesystem::path> inputs = settings.data;
  inputs.insert(inputs.end(), {settings.model.value_or(""), settings.point.value_or("")});
  if (settings.json) require_writable("--json", *settings.json, inputs);

  Checks checks = Checks::Passed;
  std::vector<Standings> all;
  std::set<std::string> notes;
  std::string agreement;
  for (std::size_t index = 0; index < benchmarks.size(); ++index) {
    const std::string prefix = benchmarks.size() > 1 ? fmt::format("[{}/{}] ", index + 1, benchmarks.size()) : "";
    Benchmark benchmark;
    Verdict verdict;
    {
      const Progress progress(console, prefix);
      progress.show("compiling");
      benchmark = benchmarks[index]();
      progress.show("cross-checking");
      verdict = cross_check(benchmark);
    }
    for (const std::string& note : benchmark.notes) {
      if (notes.insert(note).second) console.out << note << '\n';
    }
    console.out << (index > 0 ? "\n" : "") << benchmark.title.heading << '\n' << verdict.summary << std::flush;
    for (const std::string& failure : verdict.failures) console.err << "fusebench: " << failure << '\n';
    if (!verdict.failures.empty()) return Checks::Failed;
    if (!verdict.is_complete) checks = Checks::Inconclusive;
    agreement = verdict.agreement;
    if (!settings.check_only) all.push_back(time_benchmark(benchmark, verdict, settings.min_time, {console, prefix}));
  }

  // Only now, so that a failure late in a sweep leaves no timings either.
  if (!all.empty()) {
    console.out << fmt::format("\n{}; {}, {} build\n{}", cpu_name(), build().compiler, build().type, to_preface(all));
  }
  for (const Standings& standings : all) {
    console.out << '\n' << (all.size() > 1 ? standings.title.heading + '\n' : "") << to_table(standings);
  }
  console.out << to_crossovers(all) << (all.size() == 1 ? "" : "\n")
              << (checks == Checks::Passed ? agreement : "No result differs, but not all could be checked: see above.")
              << '\n'
              << std::flush;
  if (settings.json) write_result(*settings.json, to_json(all, settings.min_time));
  return checks;
}

}  // namespace vecfuse::bench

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

namespace fs = std::filesystem;

std::vector<fs::path> input_files(const Settings& settings) {
  std::vector<fs::path> inputs = settings.data;
  inputs.push_back(settings.model.value_or(""));
  inputs.push_back(settings.point.value_or(""));
  return inputs;
}

Standings time_contest(Contest& contest, const Verdict& verdict, double min_time, const Progress& progress) {
  const std::vector<Timing> timings =
      time_rounds(contest.contestants, contest.inputs, min_time, [&](std::size_t round, std::size_t rounds) {
        progress.show(fmt::format("timing, round {} of {}", round, rounds));
      });
  Standings standings{contest.title};
  for (std::size_t row = 0; row < timings.size(); ++row) {
    standings.add({contest.contestants[row].entry, verdict.objectives[row], timings[row]});
  }
  return standings;
}

}  // namespace

Schedule schedule(const Settings& settings) {
  return settings.model || !settings.workloads.empty() ? schedule_models(settings) : schedule_chains(settings);
}

Checks run(const Schedule& contests, const Settings& settings, const Console& console) {
  if (settings.json) require_writable("--json", *settings.json, input_files(settings));

  Checks checks = Checks::Passed;
  std::vector<Standings> all;
  std::set<std::string> notes;
  for (std::size_t index = 0; index < contests.size(); ++index) {
    const std::string prefix = contests.size() > 1 ? fmt::format("[{}/{}] ", index + 1, contests.size()) : "";
    Contest contest;
    Verdict verdict;
    {
      const Progress progress(console, prefix);
      progress.show("compiling");
      contest = contests[index]();
      progress.show("cross-checking");
      verdict = cross_check(contest);
    }
    for (const std::string& note : contest.notes) {
      if (notes.insert(note).second) console.out << note << '\n';
    }
    console.out << (index > 0 ? "\n" : "") << contest.title.heading << '\n' << verdict.summary << std::flush;
    for (const std::string& failure : verdict.failures) console.err << "fusebench: " << failure << '\n';
    if (!verdict.failures.empty()) return Checks::Failed;
    if (!verdict.is_complete) checks = Checks::Inconclusive;
    if (!settings.check_only) all.push_back(time_contest(contest, verdict, settings.min_time, {console, prefix}));
  }

  // Only now, so that a failure late in a sweep leaves no timings either.
  if (!all.empty()) console.out << fmt::format("\n{}; {}, {} build\n", cpu_name(), build().compiler, build().type);
  for (const Standings& standings : all) {
    if (all.size() > 1) console.out << '\n' << standings.title.heading << '\n';
    console.out << to_table(standings) << std::flush;
  }
  console.out << to_crossovers(all) << std::flush;
  if (settings.json) write_result(*settings.json, to_json(all, settings.min_time));
  return checks;
}

}  // namespace vecfuse::bench

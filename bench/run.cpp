#include "bench/run.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <ostream>
#include <set>

#include "bench/chain.hpp"
#include "bench/check.hpp"
#include "bench/machine.hpp"
#include "bench/models.hpp"
#include "bench/report.hpp"
#include "io/files.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::bench {
namespace {

namespace fs = std::filesystem;

/// One line of a terminal, wiped when this goes.
class Progress {
 public:
  Progress(const Console& console, std::string prefix) : console_(console), prefix_(std::move(prefix)) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { rewrite(""); }

  void show(const std::string& activity) const { rewrite(prefix_ + activity); }

 private:
  void rewrite(std::string_view line) const {
    if (console_.shows_progress) console_.err << "\r\x1b[K" << line << std::flush;
  }

  const Console& console_;
  std::string prefix_;
};

/// Finds out now what would otherwise lose the results at the end of a long run. The file itself is not touched.
void require_writable(const fs::path& path, const Settings& settings) {
  const auto refuse = [&](std::string_view cause) {
    throw Error(Error::Kind::Usage, fmt::format("--json: cannot write {}: {}", path.string(), cause));
  };
  std::error_code ignored;
  std::vector<fs::path> inputs = settings.data;
  inputs.push_back(settings.model.value_or(""));
  inputs.push_back(settings.point.value_or(""));
  for (const fs::path& input : inputs) {
    if (fs::equivalent(path, input, ignored)) refuse("it is an input of this run");
  }
  if (fs::is_directory(path, ignored)) refuse("it is a folder");
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) refuse(std::strerror(errno));
  if (fs::is_other(path, ignored)) return;  // A pipe or a device is written in place.

  const fs::path target = fs::exists(path, ignored) ? fs::canonical(path, ignored) : path;
  std::string trial = (target.parent_path() / ".fusebench-XXXXXX").string();
  const int descriptor = mkstemp(trial.data());
  if (descriptor < 0) refuse(std::strerror(errno));
  close(descriptor);
  unlink(trial.c_str());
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

bool run(const Schedule& contests, const Settings& settings, const Console& console) {
  if (settings.json) require_writable(*settings.json, settings);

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
    if (!verdict.failures.empty()) return false;
    if (!settings.check_only) all.push_back(time_contest(contest, verdict, settings.min_time, {console, prefix}));
  }

  // Only now, so that a failure late in a sweep leaves no timings either.
  if (!all.empty()) console.out << fmt::format("\n{}; {}, {} build\n", cpu_name(), build().compiler, build().type);
  for (const Standings& standings : all) {
    if (all.size() > 1) console.out << '\n' << standings.title.heading << '\n';
    console.out << to_table(standings) << std::flush;
  }
  console.out << to_crossovers(all) << std::flush;
  if (settings.json) io::write_text(*settings.json, to_json(all, settings.min_time));
  return true;
}

}  // namespace vecfuse::bench

#include "bench/track/commands.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <cctype>
#include <ctime>

#include "bench/harness/destination.hpp"
#include "bench/harness/machine.hpp"
#include "bench/track/ab.hpp"
#include "bench/track/executable.hpp"
#include "bench/track/page.hpp"
#include "bench/track/text.hpp"
#include "io/files.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::bench::track {
namespace {

namespace fs = std::filesystem;

Record read_record(const fs::path& path) { return parse_record(io::read_text(path), path.string()); }

Suite read_suite(const fs::path& path) { return parse_suite(io::read_text(path), path); }

/// DATE-REVISION.json, so that a history lists in order. No earlier run is replaced.
fs::path new_file_in(const fs::path& folder, std::string revision) {
  std::ranges::replace_if(revision, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.'; }, '-');
  const std::string stem = fmt::format("{:%Y%m%dT%H%M%S}Z-{:.60}", fmt::gmtime(std::time(nullptr)), revision);
  fs::path path = folder / (stem + ".json");
  for (int copy = 2; fs::exists(path); ++copy) path = folder / fmt::format("{}_{}.json", stem, copy);
  return path;
}

bool run_suite(const Request& request, const Console& console) try {
  const Suite suite = read_suite(*request.suite);
  if (!request.output.has_filename()) fs::create_directories(request.output);
  const auto destination = [&] {
    if (!fs::is_directory(request.output)) return request.output;
    return new_file_in(request.output, request.label.empty() ? build().commit : request.label);
  };
  require_writable("--json", destination(), suite.files);

  std::vector<std::string> texts;
  std::vector<Record> first_round;
  for (std::size_t round = 1; round <= request.rounds; ++round) {
    const Progress progress(console, "");
    progress.show(fmt::format("timing, round {} of {}", round, request.rounds));
    for (const Job& job : suite.jobs) {
      texts.push_back(run_job(request.self, job, ""));
      if (round == 1) first_round.push_back(parse_record(texts.back(), job.origin));
    }
    if (round == 1) require_distinct_rows(suite.jobs, first_round);
  }
  const std::string merged = merge_runs(texts, request.label);
  const fs::path path = destination();
  write_result(path, merged);
  if (is_stream(path)) return true;  // It may be the standard output.
  const std::size_t rows = parse_record(merged, "").rows.size();
  console.out << fmt::format("{} of {} samples {} in {}\n", counted(rows, "row"), request.rounds,
                             rows == 1 ? "is" : "each are", path.string());
  return true;
} catch (const FailedCheck& failure) {
  console.err << "fusebench: " << failure.what() << '\n';
  return false;
}

/// A refusal goes into the Markdown too, or a pull request would show the last verdict or none.
template <class Work>
auto announcing_refusal(const Request& request, const Work& work) {
  try {
    return work();
  } catch (const std::runtime_error& error) {
    if (request.markdown) write_result(*request.markdown, refusal_to_markdown(error.what()));
    throw;
  }
}

bool announce(const Request& request, const Console& console, const std::function<Comparison()>& decide) {
  const Comparison comparison = announcing_refusal(request, decide);
  console.out << to_text(comparison) << std::flush;
  if (request.markdown) write_result(*request.markdown, to_markdown(comparison));
  return comparison.passed();
}

Side side_of(const std::string& program, const Suite& suite) {
  return {program, suite.jobs,
          [program](const Job& job) { return parse_record(run_job(program, job, program + ": "), program); }};
}

bool run_ab(const Request& request, const Console& console) {
  // The Markdown must not replace an input, not even with a refusal.
  const auto protect = [&](const std::vector<fs::path>& inputs) {
    if (request.markdown) require_writable("--markdown", *request.markdown, inputs);
  };
  const auto load = [&](const fs::path& path) {
    Suite loaded = announcing_refusal(request, [&] { return read_suite(path); });
    protect(loaded.files);
    return loaded;
  };
  protect({request.base, request.next, request.suite.value_or(""), request.base_suite.value_or("")});
  const Suite suite = request.suite ? load(*request.suite) : default_suite();
  const Suite base_suite = request.base_suite ? load(*request.base_suite) : suite;
  try {
    return announce(request, console, [&] {
      require_fusebench(request.base);
      require_fusebench(request.next);
      const Progress progress(console, "");
      Comparison comparison = ab(side_of(request.base, base_suite), side_of(request.next, suite), request.rules,
                                 request.rounds, [&](const std::string& activity) { progress.show(activity); });
      // A copy of the program still finds the library of the folder that it was built in.
      if (const std::string library = library_of(request.base);
          request.base != request.next && !library.empty() && library == library_of(request.next)) {
        comparison.notes.push_back({"Both builds load the same library, so no change in it can show", library});
      }
      return comparison;
    });
  } catch (const Error& error) {
    throw Error(Error::Kind::Usage, error.what());  // A strategy that cannot run has no exit status of its own here.
  }
}

bool run_compare(const Request& request, const Console& console) {
  if (request.markdown) require_writable("--markdown", *request.markdown, {request.base, request.next});
  return announce(request, console, [&] {
    const Record base = read_record(request.base);
    return compare(base, read_record(request.next), request.rules);
  });
}

std::vector<fs::path> files_of(const fs::path& path) {
  if (!fs::is_directory(path)) return {path};
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    const fs::path& file = entry.path();
    if (file.extension() == ".json" && !file.filename().string().starts_with('.')) files.push_back(file);
  }
  if (files.empty()) throw Error(Error::Kind::Usage, path.string() + ": the folder has no .json files");
  std::ranges::sort(files);
  return files;
}

/// Puts the runs in order of date. If it does not, it gives a sentence that says why.
std::string put_in_order(std::vector<Record>& runs, const Request& request, const Console& console) {
  if (runs.size() == 1) return "";
  if (request.keep_order) return "The runs are in the order given, and not by date.";
  const auto date = [](const Record& run) { return run.context.date; };
  const auto undated = std::ranges::find_if(runs, [&](const Record& run) { return !date(run); });
  if (undated == runs.end()) {
    std::ranges::stable_sort(runs, {}, date);
    return "";
  }
  std::string remark = fmt::format("The runs are in the order given, and not by date: {} has no date that can be read.",
                                   printable(undated->origin));
  console.err << "fusebench: " << remark << '\n';
  return remark;
}

bool run_report(const Request& request, const Console& console) {
  std::vector<fs::path> files;
  for (const fs::path& path : request.runs) std::ranges::copy(files_of(path), std::back_inserter(files));
  require_writable("--output", request.output, files);
  std::vector<Record> runs;
  std::ranges::transform(files, std::back_inserter(runs), read_record);
  const std::string remark = put_in_order(runs, request, console);
  write_result(request.output, to_page(runs, request.rules.threshold, remark));
  if (is_stream(request.output)) return true;
  console.out << fmt::format("The report of {} is in {}\n", counted(runs.size(), "run"), request.output.string());
  return true;
}

}  // namespace

bool carry_out(const Request& request, const Console& console) {
  if (request.command == "suite") return run_suite(request, console);
  if (request.command == "ab") return run_ab(request, console);
  return request.command == "compare" ? run_compare(request, console) : run_report(request, console);
}

}  // namespace vecfuse::bench::track

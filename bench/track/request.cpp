#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdlib>

#include "bench/harness/settings.hpp"
#include "bench/track/commands.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::bench::track {
namespace {

/// A word that may not be empty, as an unset variable in a script makes it.
template <class T>
CLI::Option* add_word(CLI::App& app, const std::string& flags, T& target, const char* type, const std::string& help) {
  const auto take = [flags, &target](const std::string& word) {
    if (word.empty()) refuse_word(flags, word, "is empty");
    target = word;
  };
  return app.add_option_function<std::string>(flags, take, help)->option_text(type);
}

void add_threshold(CLI::App& app, double& threshold) {
  const auto take = [&threshold](const std::string& word) {
    char* end = nullptr;
    const double number = std::strtod(word.c_str(), &end);
    const std::string_view rest = end;
    if (end == word.c_str() || (!rest.empty() && rest != "%") || !std::isfinite(number) || number < 0) {
      refuse_word("--threshold", word, "is not a percentage of at least 0");
    }
    threshold = number / 100;
  };
  const std::string help = fmt::format("The change that matters (default {:g})", 100 * threshold);
  app.add_option_function<std::string>("--threshold", take, help)->option_text("PERCENT");
}

void add_rounds(CLI::App& app, std::size_t& rounds, std::size_t by_default, const char* what) {
  rounds = by_default;
  const auto take = [&rounds](const std::string& word) {
    char* end = nullptr;
    rounds = std::strtoul(word.c_str(), &end, 10);
    if (*end != '\0' || rounds < 2 || rounds > 1000)
      refuse_word("--rounds", word, "is not a whole number from 2 to 1000");
  };
  app.add_option_function<std::string>("--rounds", take, fmt::format("{} (default {})", what, rounds))
      ->option_text("N");
}

void add_sides(CLI::App& app, Request& request, const std::string& kind) {
  add_word(app, "BASE", request.base, " ", "The earlier " + kind)->required();
  add_word(app, "NEW", request.next, " ", "The later " + kind)->required();
  add_threshold(app, request.rules.threshold);
  add_word(app, "--markdown", request.markdown, "FILE", "Also write the verdict for a pull request");
  app.add_flag("--force", request.rules.force, "Go on with a debug build against a release one, or another CPU");
  app.footer("Exit status: 0 no regression, 1 a regression or a failed cross-check, 2 unusable input.");
}

void describe_suite(CLI::App& app, Request& request) {
  request.output = ".";
  app.description("Runs a suite in fresh processes, and writes one JSON file.");
  add_word(app, "FILE", request.suite, " ", "'format_version 1', then fusebench's flags for a run on each line")
      ->required();
  add_word(app, "-o,--json", request.output, "PATH", "The file, or a folder for a new one (default: this folder)");
  add_word(app, "--label", request.label, "TEXT", "What reports call this run (default: vecfuse's commit)");
  add_rounds(app, request.rounds, 20, "Processes for each function, and samples of each row");
  app.footer("Exit status: 0 done, 1 a cross-check failed, 2 bad input, 3 a strategy cannot run here.");
}

void describe_ab(CLI::App& app, Request& request) {
  app.description("Times two builds of fusebench in turns, and says which rows became slower.");
  add_sides(app, request, "build's fusebench");
  auto* suite = add_word(app, "--suite", request.suite, "FILE", "What to run (default: the default chain, on the CPU)");
  add_word(app, "--base-suite", request.base_suite, "FILE", "What BASE runs, where the models have changed too")
      ->needs(suite);
  add_rounds(app, request.rounds, 10, "Pairs of processes; a suspect row gets up to 8 times as many again");
}

void describe_compare(CLI::App& app, Request& request) {
  app.description("Says which rows became slower between two JSON files of fusebench or Google Benchmark.");
  add_sides(app, request, "run");
}

void describe_report(CLI::App& app, Request& request) {
  request.output = "report.html";
  app.description("Draws one run, or a history of runs, as one HTML page.");
  const auto take = [&request](const std::vector<std::string>& words) { request.runs = {words.begin(), words.end()}; };
  app.add_option_function<std::vector<std::string>>("RUN", take, "JSON files, or folders of them")
      ->option_text("...")
      ->required();
  add_word(app, "-o,--output", request.output, "FILE", "The page (default report.html)");
  add_threshold(app, request.rules.threshold);
  app.add_flag("--keep-order", request.keep_order, "Take the runs as given, and not by their dates");
}

}  // namespace

std::optional<Request> parse_request(int count, const char* const* arguments) {
  const std::string command = arguments[1];
  Request request{command, arguments[0]};
  CLI::App app("", "fusebench " + command);
  if (command == "suite") describe_suite(app, request);
  if (command == "ab") describe_ab(app, request);
  if (command == "compare") describe_compare(app, request);
  if (command == "report") describe_report(app, request);
  try {
    app.parse(count - 1, arguments + 1);
  } catch (const CLI::Success& help) {
    app.exit(help);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw Error(Error::Kind::Usage, fmt::format("{} (see fusebench {} --help)", error.what(), command));
  }
  return request;
}

}  // namespace vecfuse::bench::track

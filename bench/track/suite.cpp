#include "bench/track/suite.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "bench/harness/settings.hpp"
#include "bench/models/workloads.hpp"
#include "io/text/cell.hpp"
#include "io/text/encoding.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::bench::track {
namespace {

using Words = std::vector<std::string>;

/// Short, since processes differ more than the samples of one do: time is better spent on more of them.
constexpr const char* kDefaultMinTime = "0.005";

[[noreturn]] void refuse_suite(const std::string& origin, std::string_view cause) {
  throw Error(Error::Kind::Usage, fmt::format("{}: {}", origin, cause));
}

struct SuiteLine {
  Words words;
  bool continues = false;  ///< It ends with a backslash that is not quoted.
};

/// Up to a comment. Quotes of either kind keep spaces in a word.
SuiteLine split(std::string_view line, const std::string& origin) {
  Words words;
  bool continues = false;
  bool in_word = false;
  char quote = 0;
  for (const char c : line) {
    if (quote == 0 && (c == ' ' || c == '\t' || c == '\r')) {
      in_word = false;
      continue;
    }
    if (!in_word && c == '#') break;
    if (!in_word) words.emplace_back();
    in_word = true;
    continues = c == '\\';
    if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) refuse_suite(origin, fmt::format("a {} is not closed", quote));
  if (continues) words.back().pop_back();
  if (continues && words.back().empty()) words.pop_back();
  return {words, continues};
}

/// The lines that have words, each joined to the next if it ends with a backslash.
std::vector<Job> read_lines(std::string_view text, const std::string& file) {
  std::vector<Job> lines;
  bool continued = false;
  for (std::size_t begin = 0, number = 1; begin < text.size(); ++number) {
    const std::size_t end = std::min(text.find('\n', begin), text.size());
    const std::string origin = fmt::format("{}:{}", file, number);
    const auto [words, continues] = split(text.substr(begin, end - begin), origin);
    begin = end + 1;
    if (words.empty() && !continues) continue;
    if (!continued) lines.push_back({origin});
    continued = continues;
    for (const std::string& word : words) {
      const std::size_t equals = word.starts_with("--") ? word.find('=') : std::string::npos;
      lines.back().arguments.push_back(word.substr(0, equals));
      if (equals != std::string::npos) lines.back().arguments.push_back(word.substr(equals + 1));
    }
  }
  return lines;
}

void require_version(const Job& line) {
  const Words& words = line.arguments;
  if (words.size() != 2 || words[0] != "format_version") {
    refuse_suite(line.origin, "not a suite file, which starts with the line 'format_version 1'");
  }
  if (words[1] != "1") {
    refuse_suite(line.origin,
                 fmt::format("its format version is {}, and this fusebench reads 1", io::excerpt(words[1])));
  }
}

Settings settings_of(const Job& line) {
  std::vector<const char*> words{"fusebench"};
  for (const std::string& word : line.arguments) {
    if (word == "--json" || word == "--check-only" || word == "--help" || word.starts_with("-h") ||
        word == "--version") {
      refuse_suite(line.origin, word + " has no place in a suite");
    }
    words.push_back(word.c_str());
  }
  try {
    return *parse_arguments(static_cast<int>(words.size()), words.data(), workload_names());
  } catch (const Error& error) {
    refuse_suite(line.origin, error.what());
  }
}

Job without(Job job, std::string_view flag) {
  Words& words = job.arguments;
  for (auto at = words.begin(); words.end() - at >= 2;) at = *at == flag ? words.erase(at, at + 2) : at + 1;
  return job;
}

Job with(const Job& job, const std::string& flag, const std::string& value) {
  Job changed = without(job, flag);
  changed.arguments.insert(changed.arguments.end(), {flag, value});
  return changed;
}

/// A job for each value. The two sides of a pair are then close in time, and a base that lacks a workload runs the
/// rest.
template <class T>
std::vector<Job> for_each_value(const std::vector<Job>& jobs, const std::string& flag, const std::vector<T>& values) {
  if (values.empty()) return jobs;
  std::vector<Job> each;
  for (const Job& job : jobs) {
    for (const T& value : values) each.push_back(with(job, flag, fmt::format("{}", value)));
  }
  return each;
}

void add_line(Suite& suite, Job line, const std::filesystem::path& folder) {
  const Settings settings = settings_of(line);
  Words& words = line.arguments;
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (words[i - 1] != "--model" && words[i - 1] != "--data" && words[i - 1] != "--at") continue;
    words[i] = suite.files.emplace_back(folder / words[i]).string();
  }
  if (std::ranges::count(words, "--min-time") == 0) line = with(line, "--min-time", kDefaultMinTime);
  std::vector<Job> jobs = for_each_value({line}, "--workload", settings.workloads);
  jobs = for_each_value(for_each_value(jobs, "--ops", settings.ops), "--n", settings.sizes);
  suite.jobs.insert(suite.jobs.end(), jobs.begin(), jobs.end());
}

}  // namespace

std::vector<std::string> Job::strategies() const { return settings_of(*this).rows; }

std::vector<std::string> Job::modes() const {
  std::vector<std::string> names;
  for (const Mode mode : settings_of(*this).modes) names.emplace_back(mode_name(mode));
  return names;
}

Job Job::with_strategies(const std::vector<std::string>& strategies) const {
  Job job = with(*this, "--strategy", fmt::format("{}", fmt::join(strategies, ",")));
  // A run refuses flags for rows that it leaves out.
  if (std::ranges::none_of(strategies, is_jit_row)) job = without(job, "--threads");
  return std::ranges::any_of(strategies, is_device_row) ? job : without(without(job, "--device"), "--precision");
}

Job Job::with_modes(const std::vector<std::string>& modes) const {
  return with(*this, "--mode", fmt::format("{}", fmt::join(modes, ",")));
}

Suite parse_suite(std::string_view text, const std::filesystem::path& file) {
  std::string storage;
  const std::vector<Job> lines = read_lines(io::plain_text(text, storage, file.string()), file.string());
  if (lines.empty()) refuse_suite(file.string(), "the file is empty");
  require_version(lines.front());
  if (lines.size() == 1) refuse_suite(file.string(), "it lists nothing to run");
  Suite suite{.files = {file}};
  for (std::size_t line = 1; line < lines.size(); ++line) add_line(suite, lines[line], file.parent_path());
  return suite;
}

Suite default_suite() {
  std::vector<std::string> rows;
  for (const Strategy strategy : strategies()) {
    if (strategy != Strategy::OpenCl) rows.emplace_back(to_string(strategy));
  }
  for (const auto row : {kLoopsScalarRow, kHandScalarRow, kHandSimdRow, kFloorRow}) rows.emplace_back(row);
  Suite suite;
  add_line(suite, Job{"the default chain"}.with_strategies(rows), {});
  return suite;
}

void require_distinct_rows(const std::vector<Job>& jobs, const std::vector<Record>& records) {
  std::map<std::string, std::string> origins;
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    for (const RowRecord& row : records[job].rows) {
      if (origins.emplace(row.name, jobs[job].origin).second) continue;
      refuse_suite(jobs[job].origin,
                   fmt::format("the row {} comes from {} too; two models need different file names or sizes", row.name,
                               origins[row.name]));
    }
  }
}

}  // namespace vecfuse::bench::track

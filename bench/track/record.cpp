#include "bench/track/record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "bench/harness/report.hpp"
#include "io/labels/reading.hpp"
#include "io/text/cell.hpp"
#include "io/text/encoding.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::bench::track {
namespace {

using nlohmann::json;

[[noreturn]] void refuse(const std::string& origin, std::string_view cause) {
  throw Error(Error::Kind::Data, fmt::format("{}: {}", origin, cause));
}

/// Google Benchmark writes NaN and Infinity bare, which is not JSON.
std::string with_nulls(std::string_view text) {
  constexpr std::array<std::string_view, 4> kWords{"NaN", "-NaN", "Infinity", "-Infinity"};
  std::string strict;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto starts_here = [&](std::string_view word) { return text.substr(at).starts_with(word); };
    if (const auto* word = quoted ? kWords.end() : std::ranges::find_if(kWords, starts_here); word != kWords.end()) {
      strict += "null";
      at += word->size() - 1;
      continue;
    }
    strict += text[at];
    if (text[at] == '"') quoted = !quoted;
    if (quoted && text[at] == '\\' && at + 1 < text.size()) strict += text[++at];
  }
  return strict;
}

json parse_document(std::string_view text, const std::string& origin) {
  if (io::trim(text).empty()) refuse(origin, "the file is empty");
  if (!io::trim(text).starts_with('{')) refuse(origin, "not a benchmark's JSON file: it does not start with '{'");
  if (json document = json::parse(text, nullptr, false); !document.is_discarded()) return document;
  const std::string strict = with_nulls(text);
  try {
    return json::parse(strict);
  } catch (const json::parse_error& error) {
    if (error.byte > io::trim(strict).size() + strict.find('{')) refuse(origin, "the file is cut off");
    const auto line = 1 + std::ranges::count(std::string_view(strict).substr(0, error.byte - 1), '\n');
    refuse(origin, fmt::format("not valid JSON, on line {}", line));
  } catch (const json::out_of_range&) {
    refuse(origin, "a number in it is too large");
  }
}

/// Null if there is no such key, or no object.
const json& member(const json& object, const char* key) {
  static const json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

std::string text_of(const json& object, const char* key) {
  const json& value = member(object, key);
  if (value.is_string()) return value;
  return value.is_number() ? fmt::format("{}", value.get<double>()) : "";
}

std::optional<std::time_t> parse_date(const std::string& text) {
  for (const char* format :
       {"%Y-%m-%dT%H:%M:%S%z", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d", "%Y/%m/%d-%H:%M:%S"}) {
    std::tm parts{};
    if (strptime(text.c_str(), format, &parts) == nullptr) continue;
    const std::time_t offset = parts.tm_gmtoff;
    return timegm(&parts) - offset;
  }
  return std::nullopt;
}

Context read_context(const json& object, const std::string& origin) {
  if (const json& version = member(object, "format_version"); version.is_number() && version > kFormatVersion) {
    refuse(origin, fmt::format("its format version is {}, and this fusebench reads up to {}; use a later release",
                               version.dump(), kFormatVersion));
  }
  Context context{.date = parse_date(text_of(object, "date")),
                  .revision = text_of(object, object.contains("label") ? "label" : "commit"),
                  .cpu = text_of(object, "cpu"),
                  .cores = text_of(object, "num_cpus"),
                  .optimisation = text_of(object, "library_build_type"),
                  .build_type = text_of(object, "build_type"),
                  .compiler = text_of(object, "compiler"),
                  .llvm = text_of(object, "llvm")};
  for (const json& cache : member(object, "caches")) {
    context.caches +=
        fmt::format("{}L{} {}", context.caches.empty() ? "" : ", ", text_of(cache, "level"), text_of(cache, "size"));
  }
  if (context.build_type.empty()) return context;
  const std::size_t plus = context.build_type.find('+');
  context.sanitizers = plus == std::string::npos ? "none" : context.build_type.substr(plus + 1);
  if (io::spells(context.build_type.substr(0, plus), "debug")) {
    context.optimisation = "debug";
  } else if (context.optimisation.empty()) {
    context.optimisation = "release";
  }
  return context;
}

double seconds_per_unit(const json& entry, const std::string& where) {
  static const std::map<std::string, double> units{{"", 1e-9},   {"ns", 1e-9}, {"us", 1e-6},
                                                   {"µs", 1e-6}, {"ms", 1e-3}, {"s", 1}};
  const std::string unit = text_of(entry, "time_unit");
  if (!units.contains(unit)) refuse(where, fmt::format("the time unit '{}' is unknown", io::excerpt(unit)));
  return units.at(unit);
}

/// The numbers of the list `many`, or failing that the number `one`.
std::vector<double> times_of(const json& entry, const char* many, const char* one, double unit,
                             const std::string& where) {
  const json& list = member(entry, many);
  const char* key = list.is_array() && !list.empty() ? many : one;
  std::vector<double> times;
  for (const json& time : member(entry, key)) {
    const double seconds = time.is_number() ? time.get<double>() * unit : -1;
    if (seconds != 0 && (seconds < 1e-30 || seconds > 1e30)) {
      refuse(where, fmt::format("'{}' holds something that is not a time", key));
    }
    times.push_back(seconds);
  }
  return times;
}

/// Google Benchmark writes a user's counters as keys of the row, and they may have the names of ours. But each is one
/// number.
bool is_from_fusebench(const json& entry) {
  return member(entry, "samples").is_array() || member(entry, "compile_samples").is_array() ||
         member(entry, "compile_includes_start_up").is_boolean();
}

/// The row's name, and the statistic over its repetitions that this entry is, if any.
std::pair<std::string, std::string> identify(const json& entry) {
  const std::string name = text_of(entry, "name");
  const std::size_t bar = name.rfind('_');
  const std::string suffix = bar == std::string::npos ? "" : name.substr(bar + 1);
  if (!entry.contains("run_type")) {
    // Before version 1.5 of Google Benchmark, only the name tells.
    static const std::set<std::string> statistics{"mean", "median", "stddev", "cv", "BigO", "RMS"};
    return statistics.contains(suffix) ? std::pair(name.substr(0, bar), suffix) : std::pair(name, std::string());
  }
  if (member(entry, "run_type") != "aggregate") return {name, ""};
  const std::string run = text_of(entry, "run_name");
  const std::string statistic = entry.contains("aggregate_name") ? text_of(entry, "aggregate_name") : suffix;
  return {run.empty() ? name.substr(0, bar) : run, statistic.empty() ? "unknown" : statistic};
}

/// Where a benchmark was registered. Its repetitions share this, and its namesakes do not.
using Place = std::pair<double, double>;

Place place_of(const json& entry) {
  const auto index = [&](const char* key) { return member(entry, key).is_number() ? entry[key].get<double>() : 0; };
  return {index("family_index"), index("per_family_instance_index")};
}

/// Brings together the entries of one row: its repetitions, or failing those their median or mean.
class Gathering {
 public:
  explicit Gathering(const std::string& name) : row_{name} {}

  void add(const json& entry, const std::string& statistic, const std::string& where) {
    if (member(entry, "error_occurred") == true) {
      gap_ = {row_.name, text_of(entry, "error_message"), true};
      return;
    }
    if (member(entry, "skipped") == true) {
      if (!gap_) gap_ = {row_.name, "skipped: " + text_of(entry, "skip_message")};
      return;
    }
    const char* key = entry.contains("real_time") ? "real_time" : "cpu_time";
    if (!entry.contains(key) && !member(entry, "samples").is_array()) refuse(where, "it has no 'real_time'");
    const std::vector<double> times = times_of(entry, "samples", key, seconds_per_unit(entry, where), where);
    if (!statistic.empty()) {
      if (statistic == "median" || summary_.empty()) summary_ = times;
      return;
    }
    row_.call.insert(row_.call.end(), times.begin(), times.end());
    if (member(entry, "device").is_string())
      row_.device = text_of(entry, "device") + ", " + text_of(entry, "precision");
    if (!is_from_fusebench(entry)) return;
    row_.is_unsteady = member(entry, "unsteady") == true;
    // CPU time, since a busy process on its core doubles a compile's wall time.
    const char* compile_key = entry.contains("compile_cpu_ms") ? "compile_cpu_ms" : "compile_ms";
    for (const double time : times_of(entry, "compile_samples", compile_key, 1e-3, where)) {
      if (time > 0) row_.compile.push_back(time);
    }
    if (const json& objective = member(entry, "objective"); objective.is_number()) row_.objective = objective;
    if (const json& flag = member(entry, "compile_includes_start_up"); flag.is_boolean()) {
      row_.compile_includes_start_up = flag.get<bool>();
    }
  }

  void rename(const std::string& name) {
    row_.name = name;
    if (gap_) gap_->name = name;
  }

  void move_to(Record& record) {
    if (row_.call.empty()) row_.call = summary_;
    if (!gap_ && (row_.call.empty() || std::ranges::min(row_.call) <= 0)) gap_ = {row_.name, "no time above zero"};
    if (gap_) {
      record.gaps.push_back(std::move(*gap_));
    } else {
      record.rows.push_back(std::move(row_));
    }
  }

 private:
  RowRecord row_;
  std::vector<double> summary_;
  std::optional<Gap> gap_;
};

using Positions = std::map<std::string, std::map<Place, std::size_t>>;

/// In the order of their registration, since the order of the file may be random.
void number_namesakes(std::vector<Gathering>& rows, const Positions& positions) {
  for (const auto& [name, namesakes] : positions) {
    if (namesakes.size() == 1) continue;
    std::size_t number = 0;
    for (const auto& [place, position] : namesakes) {
      std::string numbered = name;
      while (positions.contains(numbered)) numbered = fmt::format("{} #{}", name, ++number);
      rows[position].rename(numbered);
    }
  }
}

}  // namespace

Record parse_record(std::string_view text, const std::string& origin) {
  std::string storage;
  const json document = parse_document(io::plain_text(text, storage, origin), origin);
  Record record{origin, read_context(member(document, "context"), origin)};
  const json& entries = member(document, "benchmarks");
  if (!entries.is_array()) refuse(origin, "not a benchmark's JSON file: it has no list 'benchmarks'");

  std::vector<Gathering> rows;
  Positions positions;
  for (const json& entry : entries) {
    const auto [name, statistic] = identify(entry);
    if (name.empty()) refuse(origin, "not a benchmark's JSON file: an entry of 'benchmarks' has no 'name'");
    if (!statistic.empty() && statistic != "mean" && statistic != "median") continue;
    const auto [known, is_new] = positions[name].emplace(place_of(entry), rows.size());
    if (is_new) rows.emplace_back(name);
    rows[known->second].add(entry, statistic, fmt::format("{}: row '{}'", origin, io::excerpt(name, 100)));
  }
  if (rows.empty()) refuse(origin, "it has no rows");
  number_namesakes(rows, positions);
  for (Gathering& row : rows) row.move_to(record);
  return record;
}

}  // namespace vecfuse::bench::track

#include "bench/harness/settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "bench/harness/legend.hpp"
#include "bench/harness/machine.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::bench {
namespace {

constexpr std::array kTimedModes{Mode::Value, Mode::Gradient, Mode::Jvp, Mode::Hvp};

/// NaN if the word is not a number.
double to_number(const std::string& word) {
  char* end = nullptr;
  const double number = std::strtod(word.c_str(), &end);
  return word.empty() || *end != '\0' ? std::nan("") : number;
}

std::size_t to_count(const std::string& flag, const std::string& word) {
  const double number = to_number(word);
  if (number != std::floor(number) || number < 1) refuse_word(flag, word, "is not a whole number of at least 1");
  if (number > 0x1p53) refuse_word(flag, word, "does not fit in memory");
  return static_cast<std::size_t>(number);
}

int to_threads(const std::string& flag, const std::string& word) {
  if (to_number(word) > std::numeric_limits<int>::max()) refuse_word(flag, word, "is too many");
  return static_cast<int>(to_count(flag, word));
}

/// The item that has this name.
template <class Items, class Name = std::identity>
auto one_of(const std::string& flag, const std::string& word, const Items& items, Name name = {}) {
  std::vector<std::string_view> names;
  for (const auto& item : items) {
    if (names.emplace_back(std::invoke(name, item)) == word) return item;
  }
  refuse_word(flag, word, fmt::format("is unknown; choose from {}", fmt::join(names, ", ")));
}

Mode to_mode(const std::string& flag, const std::string& word) { return one_of(flag, word, kTimedModes, mode_name); }

std::string to_row(const std::string& flag, const std::string& word) {
  // A strategy that this build lacks is still known: asking for it has an exit status of its own.
  return std::string(one_of(flag, word, kLegend, &LegendEntry::name).name);
}

std::string to_device(const std::string& flag, const std::string& word) {
  if (word.empty()) refuse_word(flag, word, "is not a device's number or name");
  return word;
}

Precision to_precision(const std::string& flag, const std::string& word) {
  return parse_precision(one_of(flag, word, std::array{"f64", "f32"}));
}

DecimalMark to_decimal_mark(const std::string& flag, const std::string& word) {
  return io::parse_decimal_mark(one_of(flag, word, std::array{"point", "comma"})).value();
}

std::filesystem::path to_path(const std::string& flag, const std::string& word) {
  if (word.empty()) refuse_word(flag, word, "is not a file name");
  return word;
}

double to_seconds(const std::string& flag, const std::string& word) {
  const double seconds = to_number(word);
  if (seconds > 0 && seconds <= 3600) return seconds;
  refuse_word(flag, word, "is not a number of seconds above 0 and at most 3600");
}

template <class T>
std::optional<T> single(const CLI::Option* option, T (*convert)(const std::string&, const std::string&)) {
  if (option->count() == 0) return std::nullopt;
  return convert(option->get_name(), option->results().front());
}

/// The comma-separated items of each use of the option, without repeats.
auto list(const CLI::Option* option, auto convert) {
  using T = decltype(convert("", ""));
  std::vector<T> items;
  for (const std::string& text : option->results()) {
    for (std::size_t begin = 0; begin <= text.size();) {
      const std::size_t end = std::min(text.find(',', begin), text.size());
      T item = convert(option->get_name(), text.substr(begin, end - begin));
      if (std::ranges::find(items, item) == items.end()) items.push_back(std::move(item));
      begin = end + 1;
    }
  }
  return items;
}

}  // namespace

void refuse_word(std::string_view flag, std::string_view word, std::string_view cause) {
  throw Error(Error::Kind::Usage, fmt::format("{}: '{}' {}", flag, word, cause));
}

std::optional<Settings> parse_arguments(int count, const char* const* arguments,
                                        const std::vector<std::string>& known_workloads) {
  CLI::App app("Cross-checks and times each way of running a chain of binary operations, or a model.", "fusebench");
  app.set_version_flag("--version", fmt::format("fusebench {} (commit {})", version(), build().commit));
  app.footer(
      "A LIST is separated by commas.\n"
      "Exit status: 0 done, 1 a cross-check failed, 2 bad input, 3 a strategy cannot run here,\n"
      "4 --check-only could not compare everything.\n\n"
      "To track performance, each with its own --help:\n"
      "  fusebench suite FILE                       Run a list of benchmarks into one JSON file\n"
      "  fusebench ab BASE NEW                      Time two builds in turns, and find regressions\n"
      "  fusebench compare BASE.json NEW.json       Find regressions between stored runs\n"
      "  fusebench report RUN.json... -o FILE.html  Draw a run or a history");
  const auto add = [&](const char* name, const char* type, const std::string& help) {
    return app.add_option(name)->description(help)->type_name(type)->option_text(type);
  };
  const auto add_many = [&](const char* name, const char* type, const std::string& help) {
    return add(name, type, help)->take_all();
  };

  auto* sizes = add_many("--n", "LIST", "Rows of the chain (default 919) or of a workload");
  auto* ops = add_many("--ops", "LIST", "Operations in the chain (default 7)");
  auto* pool = add("--pool", "P", "Input sets that the chain rotates through (default 16, or what fits in 1 GiB)");
  auto* workloads =
      add_many("--workload", "LIST", fmt::format("Built-in models: {}", fmt::join(known_workloads, ", ")));
  auto* model = add("--model", "FILE", "A model's text (.vf)");
  auto* data = add_many("--data", "FILE", "The model's data, JSON or CSV; may be repeated");
  auto* point = add("--at", "FILE", "The model's parameter values (default: a seeded point)");
  auto* decimal = add("--decimal", "MARK", "The decimal mark in tables: point or comma");
  auto* rows = add_many("--strategy", "LIST",
                        "arena, loops, fused, jit, opencl, loops-scalar, and for models jit-plain (default: all);\n"
                        "for the chain also hand-scalar, hand-simd, hand-opencl, floor, and if named hand-cached");
  auto* modes = add_many("--mode", "LIST", "value, gradient, jvp; for models also hvp (default: all)");
  auto* threads = add_many("--threads", "LIST", "Threads for one call of jit; each number is a row (default 1)");
  auto* device = add("--device", "DEVICE", "For the OpenCL rows: a number or part of a name (default: a GPU)");
  auto* precision = add("--precision", "NAME", "For the OpenCL rows: f64 (default) or f32");
  auto* min_time = add("--min-time", "SECONDS", fmt::format("Time for each row (default {})", Settings().min_time));
  auto* check_only = app.add_flag("--check-only")->description("Cross-check, and time nothing");
  auto* json = add("--json", "FILE", "Also write the results in Google Benchmark's format");
  model->excludes(sizes, ops, pool, workloads);
  workloads->excludes(ops, pool);
  data->needs(model);
  point->needs(model);
  decimal->needs(model);
  check_only->excludes(json);

  try {
    app.parse(count, arguments);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw Error(Error::Kind::Usage, fmt::format("{} (see --help)", error.what()));
  }

  Settings settings;
  settings.sizes = list(sizes, to_count);
  settings.ops = list(ops, to_count);
  settings.pool = single(pool, to_count);
  settings.model = single(model, to_path);
  for (const std::string& word : data->results()) settings.data.push_back(to_path(data->get_name(), word));
  settings.point = single(point, to_path);
  settings.decimal_mark = single(decimal, to_decimal_mark).value_or(DecimalMark::Unstated);
  settings.workloads =
      list(workloads, [&](const auto& flag, const auto& word) { return one_of(flag, word, known_workloads); });
  settings.rows = list(rows, to_row);
  settings.modes = list(modes, to_mode);
  settings.threads = list(threads, to_threads);
  if (threads->count() > 0 && !settings.rows.empty() && std::ranges::none_of(settings.rows, is_jit_row))
    throw Error(Error::Kind::Usage, "--threads is for the row jit, which --strategy leaves out");
  settings.device = single(device, to_device).value_or("");
  settings.precision = single(precision, to_precision).value_or(Precision::F64);
  if (device->count() + precision->count() > 0 && !settings.rows.empty() &&
      std::ranges::none_of(settings.rows, is_device_row)) {
    throw Error(Error::Kind::Usage,
                "--device and --precision are for the rows opencl and hand-opencl, which --strategy leaves out");
  }
  settings.min_time = single(min_time, to_seconds).value_or(settings.min_time);
  settings.check_only = check_only->count() > 0 && check_only->as<bool>();
  settings.json = single(json, to_path);
  return settings;
}

}  // namespace vecfuse::bench

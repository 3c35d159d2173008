#include "bench/track/page.hpp"

#include <fmt/chrono.h>

#include "bench/track/row_name.hpp"
#include "bench/track/text.hpp"

namespace vecfuse::bench::track {
namespace {

#include "page_style.inc"

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
)";

void append(std::string& list, const std::string& item) {
  if (!item.empty()) list += (list.empty() ? "" : " · ") + item;
}

}  // namespace

std::string date_of(const Record& run) {
  return run.context.date ? fmt::format("{:%Y-%m-%d %H:%M} UTC", fmt::gmtime(*run.context.date)) : "";
}

std::string setting_of(const Record& run) {
  const Context& context = run.context;
  std::string text = context.cpu;
  if (text.empty() && !context.cores.empty()) text = context.cores + " cores";
  append(text, context.compiler);
  append(text, context.llvm.empty() || context.llvm == "none" ? "" : "LLVM " + context.llvm);
  append(text, context.build_type.empty() ? context.optimisation : context.build_type);
  return text;
}

std::string function_of(const std::string& row) {
  const std::optional<RowName> name = RowName::parse(row);
  if (!name) return row.substr(0, row.find('/'));
  const std::string settings =
      name->settings.starts_with("name:") ? name->settings.substr(5) : "chain/" + name->settings;
  std::string text;
  for (const char c : settings) text += c == '/' ? " · " : std::string(1, c);
  return text;
}

std::string to_page(const std::vector<Record>& runs, double threshold, const std::string& remark) {
  const Record& last = runs.back();
  std::string about = run_names(runs).back();
  append(about, date_of(last));
  append(about, setting_of(last));
  const bool many = runs.size() > 1;
  const std::string title = many ? "Benchmark history of " + counted(runs.size(), "run") : "Benchmark run";
  return fmt::format("{}<title>{}</title>\n<style>\n{}</style>\n<h1>{}</h1>\n<p>{}{}</p>\n{}{}{}{}</html>\n", kHead,
                     title, kPageStyle, title, many ? "Latest: " : "", html(about),
                     remark.empty() ? "" : "<p>" + html(remark) + "</p>\n", legend_section(runs),
                     many ? history_sections(runs, threshold) : "", run_sections(last));
}

}  // namespace vecfuse::bench::track

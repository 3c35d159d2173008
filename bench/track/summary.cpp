#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "bench/track/comparison.hpp"
#include "bench/track/text.hpp"

namespace vecfuse::bench::track {
namespace {

using Cells = std::array<std::string, 7>;

const Cells heading{"time", "base", "new", "change", "ratio", "interval", "verdict"};

std::string verdict_of(const Finding& finding) {
  constexpr std::array kWords{"", "SLOWER", "faster", "unsure", "reference"};  // In the order of Verdict.
  std::string text = kWords.at(static_cast<std::size_t>(finding.verdict));
  if (finding.fresh_pairs == 0) return text;
  return fmt::format("{}{}(measured again, {} pairs)", text, text.empty() ? "" : " ", finding.fresh_pairs);
}

std::string interval_of(const Finding& finding) {
  const std::optional<Interval>& interval = finding.change.interval;
  if (finding.by_threshold || (interval && interval->high > 1000 * interval->low)) return "too few times";
  return interval ? fmt::format("{:.3f} to {:.3f}", interval->low, interval->high) : "single time";
}

Cells cells(const Finding& finding) {
  const double ratio = finding.change.ratio;
  return {finding.quantity == Quantity::Call ? "call" : "compile",
          duration(finding.base),
          duration(finding.next),
          percent(ratio),
          fmt::format("{:.3f}", ratio),
          interval_of(finding),
          verdict_of(finding)};
}

std::string headline(const Comparison& comparison) {
  if (!comparison.failures.empty()) return counted(comparison.failures.size(), "failed check");
  if (comparison.tests() == 0) return "Nothing to compare, since the base failed";
  const std::size_t slower = comparison.count(Verdict::Slower);
  const std::size_t unsure = comparison.count(Verdict::Unsure);
  return (slower == 0 ? "No regression" : counted(slower, "regression")) +
         (unsure == 0 ? "" : fmt::format(", {} unsure", unsure));
}

std::string tally(const Comparison& comparison) {
  std::string text =
      fmt::format("{} judged at a threshold of {:g}%: {} slower, {} faster, {} unsure.",
                  counted(comparison.tests(), "time"), 100 * comparison.threshold, comparison.count(Verdict::Slower),
                  comparison.count(Verdict::Faster), comparison.count(Verdict::Unsure));
  if (std::ranges::any_of(comparison.findings, [](const Finding& each) { return each.change.interval.has_value(); })) {
    text += fmt::format(" The intervals hold together at {:g}%.", 100 * (1 - kFamilyError));
  }
  return text;
}

/// Failures, notes, and added and missing rows.
std::vector<Note> remarks(const Comparison& comparison) {
  std::vector<Note> all = comparison.failures;
  all.insert(all.end(), comparison.notes.begin(), comparison.notes.end());
  for (const std::string& name : comparison.added) all.push_back({"Added", name});
  for (const std::string& name : comparison.missing) all.push_back({"Missing", name});
  return all;
}

/// As code, in which GitHub finds no mentions and no links.
std::string markdown_code(const std::string& text) {
  if (!text.empty() && text.find_first_of("`|\\<>&[]") == std::string::npos) return "`" + printable(text) + "`";
  return "<code>" + with_references(text, "!\"#$&'()*.:<>@[\\]_`|~") + "</code>";
}

std::string markdown_table(const std::vector<Finding>& findings) {
  std::string text = fmt::format("\n| row | {} |\n|---|---|--:|--:|--:|--:|--:|---|\n", fmt::join(heading, " | "));
  for (const Finding& finding : findings) {
    Cells line = cells(finding);
    if (finding.verdict == Verdict::Slower) line[3] = "**" + line[3] + "**";
    text += fmt::format("| {} | {} |\n", markdown_code(finding.name), fmt::join(line, " | "));
  }
  return text;
}

}  // namespace

std::string to_text(const Comparison& comparison) {
  std::size_t width = 3;
  for (const Finding& finding : comparison.findings) width = std::max(width, finding.name.size());
  const auto lay_out = [width](const std::string& name, const Cells& line) {
    std::string text = fmt::format("{:<{}}  {:<7} {:>9} {:>9} {:>8} {:>6} {:>15}  {}", printable(name), width, line[0],
                                   line[1], line[2], line[3], line[4], line[5], line[6]);
    return text.erase(text.find_last_not_of(' ') + 1) + "\n";
  };

  std::string text = fmt::format("base: {}\nnew:  {}\n\n", printable(comparison.base), printable(comparison.next));
  if (!comparison.findings.empty()) {
    text += lay_out("row", heading);
    for (const Finding& finding : comparison.findings) text += lay_out(finding.name, cells(finding));
    text += "\n";
  }
  for (const auto& [sentence, detail] : remarks(comparison)) {
    text += sentence + (detail.empty() ? "." : ": " + printable(detail)) + "\n";
  }
  if (!comparison.findings.empty()) text += tally(comparison) + "\n";
  return text + headline(comparison) + "\n";
}

std::string to_markdown(const Comparison& comparison) {
  std::string text = fmt::format("### Performance: {}\n\nBase {}, new {}.\n", headline(comparison),
                                 markdown_code(comparison.base), markdown_code(comparison.next));
  if (!comparison.findings.empty()) text += tally(comparison) + "\n";

  std::vector<Finding> changed;
  for (const Verdict verdict : {Verdict::Slower, Verdict::Unsure, Verdict::Faster}) {
    for (const Finding& finding : comparison.findings) {
      if (finding.verdict == verdict) changed.push_back(finding);
    }
  }
  if (!changed.empty()) text += markdown_table(changed);

  text += "\n";
  for (const auto& [sentence, detail] : remarks(comparison)) {
    text += "- " + sentence + (detail.empty() ? "." : ": " + markdown_code(detail)) + "\n";
  }

  std::vector<Finding> rest = comparison.findings;
  std::erase_if(rest, [](const Finding& each) { return each.verdict != Verdict::Same && !each.is_reference; });
  if (rest.empty()) return text;
  return text + fmt::format("\n<details><summary>{}</summary>\n{}\n</details>\n",
                            counted(rest.size(), changed.empty() ? "time" : "other time"), markdown_table(rest));
}

std::string refusal_to_markdown(const std::string& cause) {
  return fmt::format("### Performance: not compared\n\n{}\n", markdown_code(cause));
}

}  // namespace vecfuse::bench::track

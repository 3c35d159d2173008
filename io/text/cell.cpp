#include "io/text/cell.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include "io/text/encoding.hpp"

namespace vecfuse::io {
namespace {

bool is_mark(char c) { return c == '.' || c == ','; }

std::optional<double> with_point(std::string_view text) {
  double value = 0;
  const char* const begin = text.data();
  const char* const end = begin + text.size();
  const auto [stop, error] = std::from_chars(begin, end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

constexpr std::string_view kMinus = "\u2212";  // As Nordic spreadsheets write it.

std::string_view without_sign(std::string_view cell) {
  if (cell.starts_with(kMinus)) return cell.substr(kMinus.size());
  return cell.starts_with('-') || cell.starts_with('+') ? cell.substr(1) : cell;
}

/// One to three digits, and then threes that each follow the separator.
bool is_in_thousands(std::string_view digits, char separator) {
  if (digits.size() < 5 || digits.size() % 4 == 0 || digits.front() == '0') return false;
  for (std::size_t k = 0; k < digits.size(); ++k)
    if ((digits.size() - k) % 4 == 0 ? digits[k] != separator : !is_digit(digits[k])) return false;
  return true;
}

}  // namespace

std::optional<Number> read_number(std::string_view cell) {
  const std::string_view digits = without_sign(cell);
  if (digits.empty()) return std::nullopt;
  if (!is_digit(digits.front()) && !is_mark(digits.front())) {
    if (spells(cell, "true") || spells(cell, "false")) return Number{spells(cell, "true") ? 1.0 : 0.0};
    const std::optional<double> value = non_finite(cell);
    return value ? std::optional(Number{*value}) : std::nullopt;
  }
  const auto* const found = std::ranges::find_if(digits, is_mark);
  const char mark = found == digits.end() ? '\0' : *found;
  std::optional<double> value;
  if (mark == ',') {
    std::string respelt(digits);
    respelt[static_cast<std::size_t>(found - digits.begin())] = '.';
    value = with_point(respelt);
  } else {
    value = with_point(digits);
  }
  if (!value) return std::nullopt;
  const bool is_negative = cell.starts_with('-') || cell.starts_with(kMinus);
  return Number{is_negative ? -*value : *value, mark, mark != 0 && is_in_thousands(digits, mark)};
}

std::optional<double> read_grouped_number(std::string_view cell, char decimal_mark) {
  const char separator = decimal_mark == '.' ? ',' : '.';
  const std::string_view digits = without_sign(cell);
  const std::string_view whole = digits.substr(0, digits.find(decimal_mark));
  if (!is_in_thousands(whole, separator) || digits.find(separator, whole.size()) != std::string_view::npos)
    return std::nullopt;
  std::string plain(cell);
  std::erase(plain, separator);
  const std::optional<Number> number = read_number(plain);
  return number ? std::optional(number->value) : std::nullopt;
}

bool is_missing(std::string_view cell) {
  // As R, pandas, Stata, databases and spreadsheets write it.
  constexpr auto kSpellings =
      std::to_array<std::string_view>({"", "na", "n/a", "<na>", "null", "\\n", ".", "-", "?", "#n/a", "#null!",
                                       "#div/0!", "#value!", "#ref!", "#name?", "#num!"});
  return std::ranges::any_of(kSpellings, [&](std::string_view spelling) { return spells(cell, spelling); });
}

std::string describe_cell(std::string_view cell) {
  return cell.empty() ? "an empty cell" : "the text \"" + excerpt(cell) + "\"";
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && (blank(text.front()) || text.starts_with(kNoBreakSpace)))
    text.remove_prefix(blank(text.front()) ? 1 : kNoBreakSpace.size());
  while (!text.empty() && (blank(text.back()) || text.ends_with(kNoBreakSpace)))
    text.remove_suffix(blank(text.back()) ? 1 : kNoBreakSpace.size());
  return text;
}

bool spells(std::string_view word, std::string_view lower_case) {
  return std::ranges::equal(word, lower_case, {}, lower);
}

std::string loose_name(std::string_view name) {
  std::string loose;
  for (const char c : case_folded(name)) {
    const bool is_gap = static_cast<unsigned char>(c) <= ' ' || c == '_' || c == '.' || c == '-';
    if (!is_gap || !loose.ends_with('_')) loose += is_gap ? '_' : c;
  }
  return loose;
}

std::optional<double> non_finite(std::string_view word) {
  const bool negative = word.starts_with('-');
  if (negative || word.starts_with('+')) word.remove_prefix(1);
  if (spells(word, "nan")) return std::numeric_limits<double>::quiet_NaN();
  if (spells(word, "inf") || spells(word, "infinity"))
    return (negative ? -1 : 1) * std::numeric_limits<double>::infinity();
  return std::nullopt;
}

std::string excerpt(std::string_view text, std::size_t limit) {
  std::string shown;
  for (const char c : text.substr(0, limit)) {
    const auto byte = static_cast<unsigned char>(c);
    shown += byte >= ' ' && byte <= '~' ? std::string(1, c) : fmt::format("\\x{:02X}", byte);
  }
  return text.size() > limit ? shown + "..." : shown;
}

}  // namespace vecfuse::io

#include "io/text/cell.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "io/labels/reading.hpp"

namespace vecfuse::io {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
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

}  // namespace vecfuse::io

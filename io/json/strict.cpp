#include "io/json/strict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "io/text/cell.hpp"
#include "io/text/encoding.hpp"
#include "os/memory.hpp"

namespace vecfuse::io {
namespace {

bool is_in_word(char c) { return is_alphanumeric(c) || c == '+' || c == '-' || c == '.'; }

/// Removes and gives the string, the bare word or else the one character at the start.
std::string_view take_token(std::string_view& text) {
  std::size_t end = 1;
  if (text.front() == '"') {
    while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
    ++end;
  } else if (is_in_word(text.front())) {
    while (end < text.size() && is_in_word(text[end])) ++end;
  }
  const std::string_view token = text.substr(0, end);
  text.remove_prefix(token.size());
  return token;
}

bool needs_quotes(std::string_view token) {
  return is_in_word(token.front()) && (non_finite(token) || is_too_large(token));
}

}  // namespace

bool is_too_large(std::string_view word) {
  constexpr std::size_t kMostDigits = 308;
  const char* const begin = word.data();
  const char* const end = begin + word.size();
  const char* const exponent = std::find_if(begin, end, [](char c) { return c == 'e' || c == 'E'; });
  if (end - exponent > 1 ? exponent[1] == '-' : word.size() <= kMostDigits) return false;
  double value = 0;
  const auto [stop, error] = std::from_chars(begin, end, value);
  return error == std::errc::result_out_of_range && stop == end;
}

StrictText::StrictText(std::string_view original, const std::string& origin) : original_(original) {
  std::size_t quotes = 0;
  std::size_t value_bytes = 0;
  for (std::string_view rest = original; !rest.empty();) {
    const std::string_view token = take_token(rest);
    if (token.front() == '"') value_bytes += token.size();
    if (is_in_word(token.front())) value_bytes += sizeof(double);
    if (needs_quotes(token)) quotes += 2;
  }
  os::require_memory_to_read(value_bytes + (quotes == 0 ? 0 : original.size() + quotes), origin);
  if (quotes == 0) return;
  patched_.reserve(original.size() + quotes);
  for (std::string_view rest = original; !rest.empty();) {
    const std::string_view token = take_token(rest);
    const std::string_view quote = needs_quotes(token) ? "\"" : "";
    patched_.append(quote).append(token).append(quote);
  }
}

std::string StrictText::place(std::size_t offset) const {
  std::size_t added = 0;
  for (std::string_view rest = original_; !rest.empty();) {
    const std::size_t start = original_.size() - rest.size() + added;
    if (start >= offset) break;
    const std::string_view token = take_token(rest);
    if (needs_quotes(token)) added += start + 1 + token.size() < offset ? 2 : 1;
  }
  const std::string_view before = original_.substr(0, offset - added);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  const auto starts_character = [](char c) { return (c & 0xC0) != 0x80; };
  return fmt::format("{}:{}", std::ranges::count(before, '\n') + 1, std::ranges::count_if(line, starts_character) + 1);
}

}  // namespace vecfuse::io

#include "io/spelling.hpp"

#include <algorithm>
#include <string>
#include <unordered_map>

#include "io/encoding.hpp"
#include "io/memory.hpp"
#include "io/numbering.hpp"

namespace vecfuse::io {
namespace {

bool is_accent(char32_t c) { return c >= 0x300 && c <= 0x36F; }
bool is_accented_letter(char32_t c) { return (c >= 0xC0 && c <= 0x24F) || (c >= 0x1E00 && c <= 0x1EFF); }
bool is_unseen(char32_t c) { return c <= ' ' || c == 0xA0 || (c >= 0x2000 && c <= 0x200F) || c == 0xFEFF; }

/// Of Latin-1, Greek and Cyrillic, whose capitals lie at a fixed distance from their small letters.
char32_t small_letter(char32_t c) {
  const bool is_capital =
      (c >= 'A' && c <= 'Z') || (c >= 0xC0 && c <= 0xDE) || (c >= 0x391 && c <= 0x3AB) || (c >= 0x410 && c <= 0x42F);
  return is_capital ? c + 0x20 : c;
}

/// The label without what typing easily changes. It is no longer than the label.
std::string plain_form(std::string_view label) {
  constexpr char32_t kFullWidthShift = 0xFEE0;
  std::string form;
  bool after_gap = false;
  while (!label.empty()) {
    char32_t c = take_character(label).value_or(U'?');
    if (c > kFullWidthShift + ' ' && c <= kFullWidthShift + '~') c -= kFullWidthShift;
    if (!is_unseen(c)) {
      if (after_gap && !form.empty()) form += ' ';
      append_character(form, small_letter(c));
    }
    after_gap = is_unseen(c);
  }
  if (form.ends_with('.')) form.pop_back();
  return form;
}

/// As macOS writes an accented letter.
bool has_separate_accent(std::string_view label) {
  while (!label.empty())
    if (is_accent(take_character(label).value_or(U'?'))) return true;
  return false;
}

/// With one stand-in for every accented letter, whether that is one character or several.
std::u32string accents_hidden(std::string_view label) {
  const std::string form = plain_form(label);
  std::u32string hidden;
  for (std::string_view rest = form; !rest.empty();) {
    const char32_t c = take_character(rest).value_or(U'?');
    if (is_accent(c) && !hidden.empty()) hidden.pop_back();
    hidden += is_accent(c) || is_accented_letter(c) ? U'\u00E9' : c;
  }
  return hidden;
}

std::optional<Misspelling> find_accent_in_two_forms(std::span<const std::string_view> labels) {
  constexpr std::size_t kBytesPerEntry = 128;
  std::size_t bytes = 0;
  for (const std::string_view label : labels)
    if (has_separate_accent(label)) bytes += kBytesPerEntry + label.size() * sizeof(char32_t);
  if (bytes == 0) return std::nullopt;
  require_memory_to_read(bytes);
  std::unordered_map<std::u32string, std::string_view> with_separate_accents;
  for (const std::string_view label : labels)
    if (has_separate_accent(label)) with_separate_accents.try_emplace(accents_hidden(label), label);
  for (const std::string_view label : labels) {
    if (has_separate_accent(label)) continue;
    const auto other = with_separate_accents.find(accents_hidden(label));
    if (other != with_separate_accents.end()) return Misspelling{label, other->second};
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::uint32_t> number_loosely(std::span<const std::string_view> labels) {
  std::size_t length = 0;
  for (const std::string_view label : labels) length += label.size();
  require_memory_to_read(length + labels.size() * sizeof(std::uint32_t));
  // Both are filled at once, so that the memory counts as taken when the table checks for its own.
  std::string forms(length, '\0');
  std::vector<std::uint32_t> numbers(labels.size());
  Numbering numbering;
  char* next = forms.data();
  for (std::size_t k = 0; k < labels.size(); ++k) {
    const char* const form = next;
    next = std::ranges::copy(plain_form(labels[k]), next).out;
    numbers[k] = numbering.number({form, next});
  }
  return numbers;
}

std::optional<Misspelling> find_misspelling(std::span<const std::string_view> labels) {
  if (const auto bad = std::ranges::find_if_not(labels, is_utf8); bad != labels.end()) return Misspelling{*bad};
  const std::vector<std::uint32_t> numbers = number_loosely(labels);
  for (std::size_t k = 0; k < labels.size(); ++k)
    if (numbers[k] != k) return Misspelling{labels[numbers[k]], labels[k]};
  return find_accent_in_two_forms(labels);
}

}  // namespace vecfuse::io

#include "io/labels.hpp"

#include <algorithm>
#include <unordered_map>

#include "io/encoding.hpp"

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

/// The label without what typing easily changes.
std::u32string plain_form(std::string_view label) {
  constexpr char32_t kFullWidthShift = 0xFEE0;
  std::u32string form;
  bool after_gap = false;
  while (!label.empty()) {
    char32_t c = take_character(label).value_or(U'?');
    if (c > kFullWidthShift + ' ' && c <= kFullWidthShift + '~') c -= kFullWidthShift;
    if (!is_unseen(c)) {
      if (after_gap && !form.empty()) form += U' ';
      form += small_letter(c);
    }
    after_gap = is_unseen(c);
  }
  if (form.ends_with(U'.')) form.pop_back();
  return form;
}

/// With one stand-in for every accented letter, whether that is one character or, as macOS writes it, several.
std::u32string accents_hidden(const std::u32string& form) {
  std::u32string hidden;
  for (const char32_t c : form) {
    if (is_accent(c) && !hidden.empty()) hidden.pop_back();
    hidden += is_accent(c) || is_accented_letter(c) ? U'\u00E9' : c;
  }
  return hidden;
}

}  // namespace

void Labels::append(std::string_view label) {
  joined_ += label;
  joined_ += '\0';
}

void Labels::fail(std::string defect) {
  defect_ = std::move(defect);
  joined_ = std::string();
}

const Labels::Factor& Labels::factor() const {
  std::call_once(factored_, [this] {
    Factor factor;
    factor.codes.reserve(static_cast<std::size_t>(std::ranges::count(joined_, '\0')));
    std::unordered_map<std::string_view, std::uint32_t> codes;
    for (std::string_view rest = joined_; !rest.empty();) {
      const std::string_view label = rest.substr(0, rest.find('\0'));
      const auto [entry, is_new] = codes.try_emplace(label, static_cast<std::uint32_t>(codes.size()));
      if (is_new) factor.distinct.push_back(label);
      factor.codes.push_back(entry->second);
      rest.remove_prefix(label.size() + 1);
    }
    factor_ = std::move(factor);
  });
  return factor_;
}

std::optional<std::pair<std::size_t, std::size_t>> find_look_alikes(std::span<const std::string_view> labels) {
  std::unordered_map<std::u32string, std::size_t> by_form;
  std::unordered_map<std::u32string, std::size_t> with_whole_letters;
  std::vector<std::pair<std::u32string, std::size_t>> with_loose_accents;
  for (std::size_t k = 0; k < labels.size(); ++k) {
    const std::u32string form = plain_form(labels[k]);
    if (const auto [entry, is_new] = by_form.try_emplace(form, k); !is_new) return std::pair(entry->second, k);
    if (std::ranges::any_of(form, is_accent)) {
      with_loose_accents.emplace_back(accents_hidden(form), k);
    } else if (std::ranges::any_of(form, is_accented_letter)) {
      with_whole_letters.try_emplace(accents_hidden(form), k);
    }
  }
  for (const auto& [hidden, k] : with_loose_accents) {
    if (const auto other = with_whole_letters.find(hidden); other != with_whole_letters.end())
      return std::pair(other->second, k);
  }
  return std::nullopt;
}

}  // namespace vecfuse::io

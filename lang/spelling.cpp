#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "lang/fault.hpp"
#include "lang/hints.hpp"

namespace vecfuse::lang {
namespace {

using io::is_digit;

/// Comparing takes quadratic time, and nobody types a name longer than this.
constexpr std::size_t kLongestWord = 64;

/// From this length up, two words seldom differ by one letter inside.
constexpr std::size_t kLongWord = 6;

/// The insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`. Case is free.
std::size_t edits(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  const auto same = [&](std::size_t i, std::size_t j) { return io::lower(a[i - 1]) == io::lower(b[j - 1]); };
  for (std::size_t i = 1; i <= a.size(); ++i) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

/// Letters whose keys touch on a QWERTY keyboard, and digits that look like letters.
bool are_confused(char a, char b) {
  static constexpr auto kNeighbours = std::to_array<std::string_view>(
      {"qwertyuiop", "asdfghjkl", "zxcvbnm", "qawsedrftgyhujikolp", "azsxdcfvgbhnjmk", "1l", "0o"});
  return std::ranges::any_of(kNeighbours, [&](std::string_view keys) {
    return keys.find(std::string{a, b}) != std::string_view::npos ||
           keys.find(std::string{b, a}) != std::string_view::npos;
  });
}

std::string undoubled(std::string_view word) {
  std::string letters(word);
  letters.erase(std::ranges::unique(letters).begin(), letters.end());
  return letters;
}

bool is_one_slip(std::string_view typed, std::string_view meant, bool is_long) {
  if (edits(typed, meant) != 1) return false;
  const auto at = static_cast<std::size_t>(std::ranges::mismatch(typed, meant).in1 - typed.begin());
  if (typed.size() < meant.size()) return typed.size() > 1 && !is_digit(meant[at]);
  const char key = typed[at];
  if (typed.size() > meant.size()) {
    if (at == 0 || is_digit(key)) return false;
    return is_long || (at < meant.size() && (are_confused(key, meant[at - 1]) || are_confused(key, meant[at])));
  }
  const bool is_swap = typed.substr(at + 1) != meant.substr(at + 1);
  return is_swap || are_confused(key, meant[at]) || (is_long && at > 0 && !is_digit(key) && !is_digit(meant[at]));
}

}  // namespace

bool is_slip(std::string_view typed, std::string_view meant) {
  if (typed.size() > kLongestWord) return false;
  const bool is_long = meant.size() >= kLongWord;
  return undoubled(typed) == undoubled(meant) || is_one_slip(typed, meant, is_long) ||
         (is_long && is_one_slip(undoubled(typed), undoubled(meant), is_long));
}

std::string did_you_mean(std::string_view word, std::span<const std::string_view> candidates) {
  if (word.size() > kLongestWord) return {};
  std::size_t fewest = (word.size() + 1) / 3 + 1;
  std::string_view best;
  for (const std::string_view candidate : candidates) {
    if (candidate.size() > word.size() + fewest) continue;
    // The candidates come in any order, which must not decide a tie.
    if (const std::size_t count = edits(word, candidate); count < fewest || (count == fewest && candidate < best)) {
      fewest = count;
      best = candidate;
    }
  }
  return best.empty() ? std::string() : did_you_mean(best);
}

std::string did_you_mean(std::string_view answer) { return did_you_mean_any({answer}); }

std::string did_you_mean_any(const std::set<std::string_view>& answers) {
  std::string hint;
  for (const std::string_view answer : answers) hint += (hint.empty() ? "; did you mean " : " or ") + quote(answer);
  return hint.empty() ? hint : hint + "?";
}

}  // namespace vecfuse::lang

#include "lang/spelling.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "lang/fault.hpp"

namespace vecfuse::lang {
namespace {

/// Comparing takes quadratic time, and nobody types a name longer than this.
constexpr std::size_t kLongestWord = 64;

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

/// The insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`. Case is free.
std::size_t edits(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  std::vector<std::size_t> two_above = row;
  const auto same = [&](std::size_t i, std::size_t j) { return lower(a[i - 1]) == lower(b[j - 1]); };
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

}  // namespace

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

std::string did_you_mean(std::string_view answer) { return "; did you mean " + quote(answer) + "?"; }

}  // namespace vecfuse::lang

#include "io/csv/summaries.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "os/memory.hpp"

namespace vecfuse::io {
namespace {

using enum Summaries::Statistic;
using enum Summaries::Proof;
using Meaning = std::pair<Summaries::Statistic, Summaries::Proof>;

/// SD is also a state, Max a name, and Average a rating.
std::optional<Meaning> meaning_of(std::string_view word) {
  // clang-format off
  static const auto kWords = [](std::initializer_list<std::pair<Meaning, std::vector<std::string_view>>> groups) {
    std::map<std::string_view, Meaning> all;
    for (const auto& [meaning, words] : groups) for (const std::string_view each : words) all[each] = meaning;
    return all;
  }({{{Sum, Always}, {"total", "totals", "subtotal", "grandtotal", "gesamt", "gesamtergebnis", "insgesamt", "totaal", "totale"}},
     {{Sum, Once}, {"sum", "summe", "somme", "suma"}}, {{SumOrMean, Once}, {"all", "overall"}},
     {{SumOrMean, Never}, {"tot", "combined", "pooled", "national", "summary", "both"}},
     {{Mean, Once}, {"mean", "means", "avg", "averages", "mittelwert", "durchschnitt", "moyenne", "promedio"}},
     {{Mean, Never}, {"average", "media"}}, {{Median, Once}, {"median"}}, {{Count, Never}, {"count"}},
     {{Deviation, Once}, {"std", "stdev", "stddev", "deviation"}}, {{Deviation, Never}, {"sd"}},
     {{Variance, Once}, {"variance"}}, {{Variance, Never}, {"var"}}, {{StandardError, Never}, {"se", "sem"}},
     {{StandardError, Once}, {"stderr", "stderror", "standarderror"}},
     {{Least, Never}, {"min", "minimum"}}, {{Greatest, Never}, {"max", "maximum"}}});
  // clang-format on
  const auto found = kWords.find(word);
  return found == kWords.end() ? std::nullopt : std::optional(found->second);
}

/// By all its letters, as in `Sub-total`, or else by its last or first word, as in `North total` and `All sites`.
std::optional<Meaning> read_label(std::string_view cell, bool is_first_text) {
  std::string letters;
  std::size_t first_length = 0;
  std::size_t last_start = 0;
  bool is_in_word = false;
  for (const char c : cell.substr(0, cell.find_first_of(":(", 1))) {
    const auto lower = static_cast<unsigned char>(c | ' ');
    const bool is_letter = lower >= 0x80 || (lower >= 'a' && lower <= 'z');
    if (!std::exchange(is_in_word, is_letter) && is_letter) last_start = letters.size();
    if (is_letter) letters += static_cast<char>(lower);
    if (last_start == 0) first_length = letters.size();
  }
  if (letters.empty()) return cell.empty() && is_first_text ? std::optional(Meaning{SumOrMean, Never}) : std::nullopt;
  if (const auto whole = meaning_of(letters); whole || last_start == 0) return whole;
  const auto last = meaning_of(std::string_view(letters).substr(last_start));
  const auto part = last ? last : meaning_of(std::string_view(letters).substr(0, first_length));
  if (!part) return std::nullopt;
  // Later text may be a remark, such as "all well", and dim sum is a dish.
  const bool is_weak = !is_first_text || part->second == Never || *part == Meaning{Sum, Once};
  return Meaning{part->first, is_weak ? Never : OnceAtAnEnd};
}

/// The cell may be rounded. A mean is judged by the spread, or any year would pass for the mean of years.
bool is_statistic(double cell, Summaries::Statistic statistic, const std::vector<double>& sorted) {
  const auto count = static_cast<double>(sorted.size());
  const double sum = std::accumulate(sorted.begin(), sorted.end(), 0.0);
  double squares = 0;
  for (const double x : sorted) squares += std::pow(x - sum / count, 2);
  const double rounding = cell != std::round(cell) && 10 * cell == std::round(10 * cell) ? 0.05 : 0;
  const auto is = [&](double exact, double slack) { return std::abs(cell - exact) < std::max(slack, rounding); };
  const auto is_spread = [&](double power, double over) {
    const auto is_over = [&](double n) { return is(std::pow(squares / n / over, power), 1e-2 * cell); };
    return is_over(count) || is_over(count - 1);
  };
  const double slack = 1e-2 * (sorted.back() - sorted.front());
  switch (statistic) {
    case Sum: return is(sum, 1e-3 * std::abs(sum));
    case Mean: return is(sum / count, slack);
    case SumOrMean: return is(sum, 1e-3 * std::abs(sum)) || is(sum / count, slack);
    case Median: return is(std::midpoint(sorted[sorted.size() / 2], sorted[(sorted.size() - 1) / 2]), slack);
    case Variance: return is_spread(1, 1);
    case Deviation: return is_spread(0.5, 1);
    case StandardError: return is_spread(0.5, count);
    case Least: return cell == sorted.front();
    case Greatest: return cell == sorted.back();
    case Count: return cell == count;
  }
  return false;
}

}  // namespace

void Summaries::note(const Row& row) {
  const std::size_t position = is_labelled_.size();
  is_labelled_.push_back(false);
  bool is_first_text = true;
  for (const Cell& cell : row.cells) {
    const bool lacks_letters = std::ranges::all_of(cell.text, [](unsigned char c) { return c < 'A'; });
    if (lacks_letters && (!cell.text.empty() || &cell != row.cells.data())) continue;
    if (const std::optional<Meaning> meaning = read_label(cell.text, is_first_text)) {
      const Uses first{meaning->first, meaning->second, row.line};
      std::vector<std::size_t>& positions = by_label_.try_emplace(cell.text, first).first->second.positions;
      os::require_room(positions);
      if (positions.empty() || positions.back() != position) positions.push_back(position);
      is_labelled_.back() = true;
    }
    is_first_text = is_first_text && (cell.text.empty() || cell.text.front() <= '9');
  }
}

/// The nearest run of ordinary rows on one side, or else all of them, sorted.
std::vector<double> Summaries::beside(std::size_t position, int step, std::span<const double> column,
                                      bool whole) const {
  std::vector<double> values;
  for (std::size_t k = whole ? 0 : position; k < column.size(); k += step) {
    if (!is_labelled_[k] && std::isfinite(column[k])) values.push_back(column[k]);
    if (is_labelled_[k] && !whole && !values.empty()) break;
  }
  std::ranges::sort(values);
  return values;
}

/// Whether each use sums up the rows above it, those below, or at the foot all. A single row proves nothing.
bool Summaries::summarises(const Uses& uses, std::span<const double> column) const {
  constexpr std::size_t kMostUses = 20;
  bool has_matched = false;
  for (const std::size_t at : std::span(uses.positions).first(std::min(uses.positions.size(), kMostUses))) {
    const auto matches = [&](const std::vector<double>& values) {
      if (values.size() < 2) return !values.empty() && values[0] == column[at];
      const bool holds = values.front() < values.back() && is_statistic(column[at], uses.statistic, values);
      has_matched = has_matched || holds;
      return holds;
    };
    const std::vector<double> above = beside(at, -1, column, false);
    const std::vector<double> below = beside(at, 1, column, false);
    if (!matches(above) && !matches(below) && !(below.empty() && matches(beside(at, 1, column, true)))) return false;
  }
  return has_matched;
}

std::vector<Summary> Summaries::find(std::span<const std::span<const double>> all_columns) const {
  const auto head = std::ranges::find(is_labelled_, false) - is_labelled_.begin();
  const auto foot = is_labelled_.rend() - std::ranges::find(is_labelled_.rbegin(), is_labelled_.rend(), false);
  if (foot == 0 || by_label_.empty()) return {};
  // A constant column, or one that counts the rows, says nothing.
  std::vector<std::span<const double>> columns(all_columns.begin(), all_columns.end());
  std::erase_if(columns, [&](std::span<const double> column) {
    const double step = all_columns.size() > 1 && column.size() > 1 && column[1] == column[0] + 1 ? 1 : 0;
    return std::ranges::adjacent_find(column, [&](double a, double b) { return b != a + step; }) == column.end();
  });
  std::vector<Summary> found;
  std::size_t tried = 0;
  for (const auto& [label, uses] : by_label_) {
    constexpr std::size_t kMostTried = 20;  // Each sorts the table.
    const bool is_single = uses.positions.size() == 1;
    const bool is_inside = std::cmp_greater_equal(uses.positions[0], head) && std::cmp_less(uses.positions[0], foot);
    const bool is_proof = uses.proof == Always || (is_single && uses.proof >= (is_inside ? Once : OnceAtAnEnd));
    // Inside a table, a lone name such as SD matches by chance too easily.
    const bool may_be = !is_single || !is_inside || uses.proof != Never || uses.statistic <= SumOrMean;
    const auto is_summarised = [&](std::span<const double> column) { return summarises(uses, column); };
    if (is_proof ||
        (may_be && ++tried <= kMostTried && 2 * std::ranges::count_if(columns, is_summarised) > std::ssize(columns)))
      found.push_back({std::string(label), uses.first_line});
  }
  std::ranges::sort(found, {}, &Summary::row);
  return found;
}

}  // namespace vecfuse::io

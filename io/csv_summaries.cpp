#include "io/csv_summaries.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "io/memory.hpp"
#include "io/reading.hpp"

namespace vecfuse::io {
namespace {

using Statistic = Summaries::Statistic;
using enum Summaries::Statistic;

struct Word {
  std::string_view text;
  Statistic statistic;
  bool is_plain = true;  ///< SD is also a state, and Max a name.
};

// clang-format off
constexpr auto kWords = std::to_array<Word>({
    {"total", Sum}, {"totals", Sum}, {"subtotal", Sum}, {"sum", Sum}, {"gesamt", Sum}, {"summe", Sum}, {"totaal", Sum},
    {"totale", Sum}, {"mean", Mean}, {"average", Mean}, {"avg", Mean}, {"median", Mean}, {"mittelwert", Mean},
    {"moyenne", Mean}, {"all", SumOrMean}, {"overall", SumOrMean}, {"std", Deviation}, {"stdev", Deviation},
    {"stddev", Deviation}, {"deviation", Deviation}, {"dev", Deviation, false}, {"sd", Deviation, false},
    {"variance", Variance}, {"var", Variance, false}, {"se", StandardError, false}, {"sem", StandardError, false},
    {"minimum", Least, false}, {"min", Least, false}, {"maximum", Greatest, false}, {"max", Greatest, false},
    {"count", Count, false}, {"n", Count, false}, {"grand", SumOrMean, false}});
// clang-format on

const Word* find_word(std::string_view text) {
  if (text.ends_with('.')) text.remove_suffix(1);
  const auto* const found = std::ranges::find_if(kWords, [&](const Word& word) { return spells(text, word.text); });
  return found == kWords.end() ? nullptr : found;
}

/// By its first or last word. Of longer labels, only those like `North total` and `Overall mean` are plain.
std::optional<Word> read_label(std::string_view cell) {
  const std::string_view text = trim(cell.substr(0, cell.find_first_of(":(")));
  const Word* first = find_word(text.substr(0, text.find(' ')));
  const Word* last = find_word(text.substr(text.rfind(' ') + 1));
  if (last == nullptr) return first != nullptr ? std::optional(Word{text, first->statistic, false}) : std::nullopt;
  return Word{text, last->statistic,
              last->statistic == Sum || (first != nullptr && (first->is_plain || last->is_plain))};
}

struct Moments {
  double count = 0;
  double sum = 0;
  double squares = 0;
  double least = std::numeric_limits<double>::infinity();
  double greatest = -least;

  void add(double x) { *this = {count + 1, sum + x, squares + x * x, std::min(least, x), std::max(greatest, x)}; }

  /// The cell may be rounded. A mean is judged by the spread, or any year would pass for the mean of years.
  bool has(Statistic statistic, double cell) const {
    if (count < 2) return false;
    switch (statistic) {
      case Sum: return std::abs(cell - sum) < 1e-3 * std::abs(sum);
      case Mean: return std::abs(cell - sum / count) < 1e-2 * (greatest - least);
      case SumOrMean: return has(Sum, cell) || has(Mean, cell);
      case Variance: return std::abs(cell / ((squares - sum * sum / count) / (count - 1)) - 1) < 2e-2;
      case Deviation: return has(Variance, cell * cell);
      case StandardError: return has(Variance, cell * cell * count);
      case Least: return cell == least && least < greatest;
      case Greatest: return cell == greatest && least < greatest;
      case Count: return cell == count;
    }
    return false;
  }
};

}  // namespace

void Summaries::note(const Row& row) {
  const std::size_t position = is_labelled_.size();
  is_labelled_.push_back(false);
  bool is_first_text = true;  // Later text may be a remark, such as a grade of "average".
  for (const Cell& cell : row.cells) {
    const bool is_unlabelled = cell.text.empty() && &cell == row.cells.data();
    if (!is_unlabelled && (cell.text.empty() || cell.text.front() <= '9') && !cell.text.ends_with('l')) continue;
    if (const std::optional<Word> word = is_unlabelled ? Word{"", SumOrMean, false} : read_label(cell.text)) {
      const Uses first{word->statistic, word->is_plain && is_first_text, row.line};
      std::vector<std::size_t>& positions = by_label_.try_emplace(cell.text, first).first->second.positions;
      require_room(positions);
      if (positions.empty() || positions.back() != position) positions.push_back(position);
      is_labelled_.back() = true;
    }
    is_first_text = is_first_text && is_unlabelled;
  }
}

/// Whether each of the rows sums up the ordinary rows since the one before, or each those until the next.
bool Summaries::summarises(const Uses& uses, std::span<const double> column) const {
  const auto holds = [&](std::size_t position, std::size_t begin, std::size_t end) {
    Moments moments;
    for (std::size_t k = begin; k < end; ++k)
      if (!is_labelled_[k]) moments.add(column[k]);
    return moments.has(uses.statistic, column[position]);
  };
  const std::vector<std::size_t>& at = uses.positions;
  bool above = true;
  bool below = true;
  for (std::size_t k = 0; k < at.size(); ++k) {
    above = above && holds(at[k], k == 0 ? 0 : at[k - 1], at[k]);
    below = below && holds(at[k], at[k], k + 1 == at.size() ? column.size() : at[k + 1]);
  }
  return above || below;
}

std::vector<Summary> Summaries::find(std::span<const std::span<const double>> columns) const {
  const auto head = std::ranges::find(is_labelled_, false) - is_labelled_.begin();
  const auto foot = is_labelled_.rend() - std::ranges::find(is_labelled_.rbegin(), is_labelled_.rend(), false);
  std::vector<Summary> found;
  if (foot == 0) return found;  // There is nothing to sum up.
  std::size_t tried = 0;
  for (const auto& [label, uses] : by_label_) {
    constexpr std::size_t kMostTried = 100;  // Each takes a pass over the table.
    const bool is_single = uses.positions.size() == 1;
    const bool is_inside = std::cmp_greater_equal(uses.positions[0], head) && std::cmp_less(uses.positions[0], foot);
    // A mean may also be a method or a rating. Inside a table, other labels match their numbers too easily by chance.
    const bool is_certain = uses.is_plain && (uses.statistic == Sum || uses.statistic == SumOrMean ||
                                              (is_single && !(is_inside && spells(label, "average"))));
    const bool may_be = !is_single || !is_inside || uses.is_plain || uses.statistic == Sum;
    const auto is_summarised = [&](std::span<const double> column) { return summarises(uses, column); };
    if (is_certain || (may_be && ++tried <= kMostTried && std::ranges::any_of(columns, is_summarised)))
      found.push_back({std::string(label), uses.first_line});
  }
  std::ranges::sort(found, {}, &Summary::row);
  return found;
}

}  // namespace vecfuse::io

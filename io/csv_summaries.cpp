#include "io/csv_summaries.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "io/memory.hpp"
#include "io/reading.hpp"

namespace vecfuse::io {
namespace {

constexpr auto kLabels = std::to_array<std::string_view>(
    {"total", "totals", "grand total", "sum", "mean", "average", "grand average", "all"});

bool ends_in(std::string_view text, std::string_view lower_case) {
  return text.size() >= lower_case.size() && spells(text.substr(text.size() - lower_case.size()), lower_case);
}

}  // namespace

void Summaries::note(const Row& row) {
  const std::size_t position = count_++;
  bool is_subtotal = false;
  bool is_labelled = false;
  for (const Cell& cell : row.cells) {
    if (cell.text.empty() || cell.text.back() <= '9') continue;
    const std::string_view text = cell.text.substr(0, cell.text.size() - (cell.text.ends_with(':') ? 1 : 0));
    is_subtotal = is_subtotal || ends_in(text, "total") || ends_in(text, " average");
    for (const std::string_view label : kLabels) {
      if (text.size() != label.size() || !spells(text, label)) continue;
      Uses& uses = by_label_[label];
      if (uses.count == 0 || uses.position != position) uses = {uses.count + 1, position};
      is_labelled = true;
    }
  }
  if (is_subtotal) {
    require_room(subtotals_);
    subtotals_.push_back(position);
  } else if (!is_labelled) {
    foot_ = count_;
  }
}

std::optional<std::size_t> Summaries::find(std::span<const double> column) const {
  if (foot_ == count_ || column.size() != count_) return std::nullopt;
  double sum = 0;
  double rows = 0;
  double least = std::numeric_limits<double>::infinity();
  double greatest = -least;
  for (std::size_t k = 0; k < foot_; ++k) {
    if (std::ranges::binary_search(subtotals_, k)) continue;
    sum += column[k];
    ++rows;
    least = std::min(least, column[k]);
    greatest = std::max(greatest, column[k]);
  }
  if (rows < 2) return std::nullopt;
  std::optional<std::size_t> first;
  for (const auto& [label, uses] : by_label_) {
    if (uses.count > 1 || uses.position < foot_) continue;  // A label that recurs is a category.
    // The cells may be rounded. A mean is judged by the spread, or any year would pass for the mean of years.
    const double value = column[uses.position];
    if (std::abs(value - sum) < 1e-3 * std::abs(sum) || std::abs(value - sum / rows) < 1e-2 * (greatest - least))
      first = std::min(first.value_or(count_), uses.position);
  }
  return first;
}

}  // namespace vecfuse::io

#include "io/csv/column.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "io/labels/reading.hpp"
#include "io/text/cell.hpp"
#include "io/text/encoding.hpp"
#include "os/memory.hpp"

namespace vecfuse::io {
namespace {

constexpr std::string_view kStateTheMark =
    "state the decimal mark with --decimal point or --decimal comma (DecimalMark in the library)";

std::string_view mark_name(char mark) { return mark == '.' ? "point" : "comma"; }

bool is_padded_with_zeros(std::string_view text) { return text.size() > 1 && text[0] == '0' && is_digit(text[1]); }

}  // namespace

Column::Column(std::string name, Provenance provenance, std::size_t expected_rows, DecimalMark stated)
    : name_(std::move(name)),
      provenance_(std::move(provenance)),
      expected_rows_(expected_rows),
      stated_mark_(static_cast<char>(stated)) {}

void Column::append(const Cell& cell) {
  const std::size_t position = count_++;
  if (!defect_.empty()) return append_text(cell, position);
  std::optional<Number> number = read_number(cell.text);
  if (stated_mark_ != 0 && (!number || (number->decimal_mark != 0 && number->decimal_mark != stated_mark_))) {
    const std::optional<double> value = read_grouped_number(cell.text, stated_mark_);
    number = value ? std::optional(Number{*value}) : std::nullopt;
  }
  if (!number) return append_text(cell, position);
  if (position == 0) values_.reserve(expected_rows_);
  values_.push_back(number->value);
  if (number->decimal_mark != 0) note_mark(cell, number->decimal_mark, position);
  if (!number->is_ambiguous) marks_.add(number->decimal_mark);
  has_unmarked_ = has_unmarked_ || (number->decimal_mark == 0 && std::isfinite(number->value));
  has_padding_ = has_padding_ || is_padded_with_zeros(cell.text);
}

/// A column with a gap in it is of no use itself, but still tells how the file writes its numbers.
void Column::note_marks_shown(std::string_view text) {
  const std::optional<Number> number = read_number(text.substr(0, text.find('%')));
  if (number && !number->is_ambiguous && !is_padded_with_zeros(text)) marks_.add(number->decimal_mark);
  for (const char mark : {'.', ','}) marks_.add(!number && read_grouped_number(text, mark) ? mark : '\0');
}

void Column::append_text(const Cell& cell, std::size_t position) {
  if (!labels_ || is_missing(labels_->front())) note_marks_shown(cell.text);
  if (defect_.empty()) {
    defect_ = has(describe_cell(cell.text), position);
    if (stated_mark_ != 0 && read_number(cell.text)) {
      defect_ += fmt::format(", but the decimal mark is stated to be a {}", mark_name(stated_mark_));
    } else if (read_grouped_number(cell.text, '.') || read_grouped_number(cell.text, ',')) {
      defect_ += fmt::format("; write numbers without thousands separators, or {}", kStateTheMark);
    } else if (!is_missing(cell.text) || (position == 0 && !cell.text.empty())) {
      labels_ = as_labels(values_);  // Levels may be like 1, 2 and 3+.
    }
    values_ = std::vector<double>();
  }
  if (!labels_) return;
  cell.text.find('"') == std::string_view::npos ? labels_->append(cell.text) : labels_->append(cell.unquoted());
}

Key Column::key() const {
  Key key{name_, provenance_.column, labels_};
  if (values_.empty() || std::ranges::any_of(values_, [](double x) { return x != std::floor(x); })) return key;
  // Whole numbers in a narrower range must repeat.
  if (const auto [least, most] = std::ranges::minmax(values_); most - least + 1 < static_cast<double>(count_))
    return key;
  os::require_memory_to_read(count_ * sizeof(double));
  key.numbers = values_;
  return key;
}

std::string Column::has(std::string_view what, std::size_t position) const {
  return fmt::format("has {} at {}", what, provenance_.place(name_, position));
}

void Column::note_mark(const Cell& cell, char mark, std::size_t position) {
  if (!first_with_mark_) first_with_mark_ = std::make_unique<Seen>(Seen{position, excerpt(cell.text), mark});
  if (mark == first_with_mark_->mark) return;
  defect_ = fmt::format("{} with a {}, but {} with a {} in row {}; use one decimal mark, and no thousands separators",
                        has(excerpt(cell.text), position), mark_name(mark), first_with_mark_->text,
                        mark_name(first_with_mark_->mark), provenance_.row(first_with_mark_->position));
}

/// For a column in which every mark could also part thousands.
bool Column::is_decimal(char mark, char separator, const Marks& of_file) const {
  if (mark == '.' ? of_file.comma : of_file.point) return false;
  const bool is_shown = of_file.point || of_file.comma;
  // 987 beside 1.234 is how counts look, so then the separator must also be one that goes with this decimal mark.
  const bool goes_with_separator = mark == '.' ? separator == ',' || separator == ' ' : separator == ';';
  return has_unmarked_ ? is_shown && goes_with_separator : is_shown || (mark == '.' && goes_with_separator);
}

/// Empty if the column's mark is surely a decimal one.
std::string Column::doubt(char separator, const Marks& of_file) const {
  if (stated_mark_ != 0 || !first_with_mark_ || marks_.point || marks_.comma) return {};
  const auto& [position, text, mark] = *first_with_mark_;
  if (is_decimal(mark, separator, of_file)) return {};
  std::string whole = text;
  std::erase(whole, mark);
  return fmt::format("{}, which could be read two ways: as {} if its {} parts thousands, or as a decimal; {}",
                     has('"' + text + '"', position), whole, mark_name(mark), kStateTheMark);
}

Array Column::finish(const std::string& origin, char separator, const Marks& of_file,
                     std::shared_ptr<const Table> table) {
  if (defect_.empty()) defect_ = doubt(separator, of_file);
  Array array(defect_.empty() ? std::move(values_) : std::vector<double>());
  array.origin = origin;
  array.defect = std::move(defect_);
  provenance_.labels = std::move(labels_);
  provenance_.table = std::move(table);
  array.provenance = std::make_shared<const Provenance>(std::move(provenance_));
  return array;
}

}  // namespace vecfuse::io

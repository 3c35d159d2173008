#include "io/csv_column.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "io/cell.hpp"
#include "io/reading.hpp"

namespace vecfuse::io {
namespace {

std::string_view mark_name(char mark) { return mark == '.' ? "point" : "comma"; }

bool is_in_hundreds(double value) { return std::abs(value) >= 100 && std::abs(value) < 1000; }

bool is_padded_with_zeros(std::string_view text) {
  return text.size() > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9';
}

}  // namespace

Column::Column(std::string name, Provenance provenance, std::size_t expected_rows)
    : name_(std::move(name)), provenance_(std::move(provenance)), expected_rows_(expected_rows) {}

void Column::append(const Cell& cell) {
  const std::size_t position = count_++;
  if (labels_) return append_label(cell, position);
  if (!defect_.empty()) return;

  if (const std::optional<Number> number = read_number(cell.text)) {
    if (position == 0) values_.reserve(expected_rows_);
    values_.push_back(number->value);
    if (number->decimal_mark != 0) note_mark(cell, number->decimal_mark, position);
    if (!number->is_ambiguous) marks_.add(number->decimal_mark);
    has_hundreds_ = has_hundreds_ || (number->decimal_mark == 0 && is_in_hundreds(number->value));
    has_padding_ = has_padding_ || is_padded_with_zeros(cell.text);
    return;
  }
  defect_ = has(describe_cell(cell.text), position);
  values_ = std::vector<double>();
  if (const char mark = mark_of_grouped_number(cell.text)) {
    marks_.add(mark);
    defect_ += "; write numbers without thousands separators";
  } else if (position == 0 && !is_missing(cell.text)) {
    labels_ = std::make_shared<Labels>();
    append_label(cell, position);
  }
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

void Column::append_label(const Cell& cell, std::size_t position) {
  if (!labels_->defect().empty()) return;
  if (is_missing(cell.text)) {
    labels_->fail(has(describe_cell(cell.text), position));
  } else if (read_number(cell.text)) {
    labels_->fail(fmt::format("{}, but the number {} in row {}; an index is all numbers or all labels", defect_,
                              excerpt(cell.text), provenance_.row(position)));
  } else if (cell.text.find('"') == std::string_view::npos) {
    labels_->append(cell.text);
  } else {
    labels_->append(cell.unquoted());
  }
}

/// For a column in which every mark could also part thousands.
bool Column::is_decimal(char mark, char separator, const Marks& of_file) const {
  const bool is_only_mark = mark == '.' ? of_file.point && !of_file.comma : of_file.comma && !of_file.point;
  // Commas between cells go with decimal points, and semicolons come from places that write 1.234 for 1234.
  if (separator == ',') return mark == '.';
  if (separator == ';' && mark == ',') return is_only_mark;
  // 987 beside 1.234 is how counts look, whatever the other columns hold.
  if (has_hundreds_) return false;
  return is_only_mark || (separator != ';' && mark == '.' && !of_file.comma);
}

/// Empty if the column's mark is surely a decimal one.
std::string Column::doubt(char separator, const Marks& of_file) const {
  if (!first_with_mark_ || marks_.point || marks_.comma) return {};
  const auto& [position, text, mark] = *first_with_mark_;
  if (is_decimal(mark, separator, of_file)) return {};
  std::string whole = text;
  std::erase(whole, mark);
  return fmt::format("{}, which could be read two ways: write {} if its {} parts thousands, or {}0 if it is decimal",
                     has('"' + text + '"', position), whole, mark_name(mark), text);
}

Array Column::finish(const std::string& origin, char separator, const Marks& of_file,
                     std::shared_ptr<const Keys> keys) {
  if (defect_.empty()) defect_ = doubt(separator, of_file);
  Array array(defect_.empty() ? std::move(values_) : std::vector<double>());
  array.origin = origin;
  array.defect = std::move(defect_);
  provenance_.labels = std::move(labels_);
  provenance_.keys = std::move(keys);
  array.provenance = std::make_shared<const Provenance>(std::move(provenance_));
  return array;
}

}  // namespace vecfuse::io

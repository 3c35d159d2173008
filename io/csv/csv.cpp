#include "io/csv/csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "io/csv/column.hpp"
#include "io/csv/layout.hpp"
#include "io/csv/summaries.hpp"
#include "io/labels/reading.hpp"
#include "io/text/cell.hpp"
#include "io/text/encoding.hpp"
#include "io/text/errors.hpp"
#include "os/memory.hpp"

namespace vecfuse::io {
namespace {

std::string column_name(const Row& header, std::size_t k) {
  const std::string name = header.cells[k].unquoted();
  return k == 0 && header.starts_like_comment() ? std::string(trim(std::string_view(name).substr(1))) : name;
}

/// The columns under one header, filled row by row.
class TableReader {
 public:
  /// `body` is the text below the header.
  TableReader(const Header& header, char separator, DecimalMark mark, std::string_view body, const std::string& origin)
      : origin_(origin), separator_(separator), mark_(mark), text_bytes_(body.size()) {
    const Row& names = header.row;
    require_valid(names);
    if (std::ranges::all_of(names.cells, is_number, &Cell::text))
      throw error(names, "the first row must be a header that names the columns");
    most_rows_ = std::min(count_line_ends(body), body.size() / names.cells.size());
    columns_.reserve(names.cells.size() + 1);
    if (header.has_row_names) add_column("");
    for (std::size_t k = 0; k < names.cells.size(); ++k) add_column(column_name(names, k));
    // NumPy's header, and the row names of R and pandas, show a program that writes points.
    marks_.point =
        names.text.starts_with("# ") || (columns_[0].name().empty() && (separator == ',' || separator == ' '));
  }

  void read(const Row& row) {
    if (row.is_blank()) {
      // Between the rows of a single column, a blank line is how a missing value looks.
      if (columns_.size() == 1 && !gap_) gap_ = Row{{Cell{}}, row.line};
    } else if (!is_comment(row)) {
      if (gap_) append(*std::exchange(gap_, std::nullopt));
      append(row);
    }
  }

  Data finish() {
    const auto table = std::make_shared<Table>();
    std::vector<std::span<const double>> numbers;
    for (const Column& column : columns_) {
      marks_ = {marks_.point || column.marks().point, marks_.comma || column.marks().comma};
      table->keys.push_back(column.key());
      if (!column.name().empty() && column.values().size() == count_) numbers.emplace_back(column.values());
    }
    table->summaries = summaries_.find(numbers);
    Data data;
    for (Column& column : columns_)
      if (!column.name().empty())
        add(data, column.name(), column.finish(origin_, columns_.size() > 1 ? separator_ : '\0', marks_, table));
    return data;
  }

 private:
  void add_column(std::string name) {
    columns_.emplace_back(std::move(name), Provenance{columns_.size() + 1, rows_}, most_rows_, mark_);
  }

  bool fits(const Row& row) const { return row.fault.empty() && row.cells.size() == columns_.size(); }

  /// In one file, either every row starts with # or no row does. Anything between has two readings.
  bool is_comment(const Row& row) {
    if (!row.starts_like_comment()) {
      has_plain_row_ = true;
    } else if (std::optional<Row>& first = fits(row) ? first_hash_row_ : first_comment_; !first) {
      first = row;
    }
    if (!first_hash_row_) return row.starts_like_comment();
    if (has_plain_row_) {
      throw data_error(
          "{0}:{1}: {2} (row {1}, column 1) could start a comment or a row of data; remove the "
          "line, or put that cell in double quotes",
          origin_, first_hash_row_->line, describe_cell(first_hash_row_->cells[0].text));
    }
    if (first_comment_) require_fit(*first_comment_);
    return false;
  }

  void append(const Row& row) {
    require_fit(row);
    if (count_ == 0) require_memory_like(row);
    rows_->note(count_++, row.line);
    summaries_.note(row);
    for (std::size_t k = 0; k < columns_.size(); ++k) columns_[k].append(row.cells[k]);
  }

  /// The first cell of a column decides whether it keeps numbers or text.
  void require_memory_like(const Row& first) const {
    std::size_t numbers = 0;
    for (const Cell& cell : first.cells) numbers += read_number(cell.text) ? most_rows_ : 0;
    const bool has_text = numbers < most_rows_ * columns_.size();
    // A number takes up at least two characters.
    os::require_memory_to_read(
        numbers * sizeof(double) + (has_text ? text_bytes_ - std::min(text_bytes_, 2 * numbers) : 0), origin_);
  }

  Error error(const Row& row, std::string_view cause) const {
    return data_error("{}:{}: not valid CSV: {}", origin_, row.line, cause);
  }

  void require_valid(const Row& row) const {
    if (!row.fault.empty()) throw error(row, row.fault);
  }

  void require_fit(const Row& row) const {
    require_valid(row);
    if (fits(row)) return;
    const bool is_single = columns_.size() == 1;
    const bool may_be_decimal = is_single && mark_ == DecimalMark::Unstated && read_number(trim(row.text));
    throw error(row, fmt::format("the header has {} column{}, but this row has {}{}", columns_.size(),
                                 is_single ? "" : "s", row.cells.size(),
                                 may_be_decimal ? "; if that is a decimal comma, state it with --decimal comma" : ""));
  }

  const std::string& origin_;
  char separator_;
  DecimalMark mark_;
  Marks marks_;
  std::size_t text_bytes_;
  std::size_t most_rows_ = 0;
  std::shared_ptr<RowNumbers> rows_ = std::make_shared<RowNumbers>();
  std::vector<Column> columns_;
  std::size_t count_ = 0;
  Summaries summaries_;
  std::optional<Row> gap_;
  bool has_plain_row_ = false;
  std::optional<Row> first_hash_row_;  ///< It starts with #, and has as many cells as the header.
  std::optional<Row> first_comment_;
};

Data read_table(std::string_view text, const Header& header, char separator, DecimalMark mark,
                const std::string& origin) {
  const std::string_view body(header.row.text.end(), text.end());
  TableReader table(header, separator, mark, body, origin);
  Rows rows(body, separator, header.row.line + count_line_ends(header.row.text));
  Row row;
  rows.next(row);  // The header's line end.
  while (rows.next(row)) table.read(row);
  return table.finish();
}

/// Only the names that a program asks for can tell a title from a header over a row of text, so both readings are kept.
void add_alternative_header(Data& data, std::string_view text, const CsvLayout& layout, DecimalMark mark,
                            const std::string& origin) {
  Data alternative_header;
  try {
    alternative_header = read_table(text, *layout.alternative_header, layout.separator, mark, origin);
  } catch (const Error&) {
    return;  // No table starts there, so it is a title.
  }
  std::set<std::string> of_numbers;
  for (const auto& [name, array] : data) {
    const Labels* labels = labels_of(array);
    if (labels == nullptr || read_number(labels->front()) || is_missing(labels->front()))
      of_numbers.insert(loose_name(name));
  }
  for (auto& [name, array] : alternative_header)
    if (!of_numbers.contains(loose_name(name))) add(data, name, std::move(array));
}

}  // namespace

Data parse_csv(std::string_view text, const std::string& origin, DecimalMark mark) {
  std::string storage;
  text = plain_text(text, storage, origin);
  const std::optional<CsvLayout> layout = find_layout(text, mark);
  if (!layout) throw data_error("{}: the file {}", origin, trim(text).empty() ? "is empty" : "has no header");
  Data data = read_table(text, layout->header, layout->separator, mark, origin);
  if (layout->alternative_header) add_alternative_header(data, text, *layout, mark, origin);
  return data;
}

}  // namespace vecfuse::io

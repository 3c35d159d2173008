#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "io/cell.hpp"
#include "io/csv_column.hpp"
#include "io/csv_layout.hpp"
#include "io/files.hpp"
#include "io/reading.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::io {
namespace {

std::string column_name(const Row& header, std::size_t k) {
  const std::string name = header.cells[k].unquoted();
  return k == 0 && header.starts_like_comment() ? std::string(trim(std::string_view(name).substr(1))) : name;
}

bool says_total(const Cell& cell) {
  const std::string_view word = cell.text.substr(0, cell.text.size() - (cell.text.ends_with(':') ? 1 : 0));
  return spells(word, "total") || spells(word, "totals") || spells(word, "grand total") || spells(word, "sum");
}

bool ends_with_its_sum(const Column& column) {
  const std::vector<double>& values = column.values();
  if (values.size() < 3) return false;
  const double sum = std::accumulate(values.begin(), values.end() - 1, 0.0);
  return std::abs(sum - values.back()) < 1e-3 * std::abs(sum);  // The cells may be rounded.
}

/// The columns under one header, filled row by row.
class Table {
 public:
  Table(const Layout& layout, const Row& header, const std::string& origin, std::size_t expected_rows)
      : origin_(origin), separator_(layout.separator), first_(layout.has_row_names ? 1 : 0) {
    require_valid(header);
    if (std::ranges::all_of(header.cells, [](const Cell& cell) { return read_number(cell.text).has_value(); }))
      throw error(header, "the first row must be a header that names the columns");
    columns_.reserve(header.cells.size());
    for (std::size_t k = 0; k < header.cells.size(); ++k)
      columns_.emplace_back(column_name(header, k), Provenance{first_ + k + 1, rows_}, expected_rows);
  }

  std::size_t width() const { return first_ + columns_.size(); }
  bool fits(const Row& row) const { return row.fault.empty() && row.cells.size() == width(); }

  void append(const Row& row) {
    require_valid(row);
    if (!fits(row)) throw error(row, why_misfit(row));
    rows_->note(count_++, row.line);
    for (std::size_t k = 0; k < columns_.size(); ++k) columns_[k].append(row.cells[first_ + k]);
  }

  /// A spreadsheet's last row often holds totals, which would pass for one more observation.
  void refuse_totals(const Row& last) const {
    if (std::ranges::none_of(last.cells, says_total) || std::ranges::none_of(columns_, ends_with_its_sum)) return;
    throw Error(Error::Kind::Data, fmt::format("{}:{}: this row holds totals; remove it, or label it otherwise if it "
                                               "is data",
                                               origin_, last.line));
  }

  Data finish() {
    Marks marks;
    for (const Column& column : columns_)
      marks = {marks.point || column.marks().point, marks.comma || column.marks().comma};
    Data data;
    for (Column& column : columns_)
      if (!column.name().empty()) add(data, column.name(), column.finish(origin_, separator_, marks));
    return data;
  }

 private:
  Error error(const Row& row, std::string_view cause) const {
    return {Error::Kind::Data, fmt::format("{}:{}: not valid CSV: {}", origin_, row.line, cause)};
  }

  void require_valid(const Row& row) const {
    if (!row.fault.empty()) throw error(row, row.fault);
  }

  std::string why_misfit(const Row& row) const {
    const bool may_be_decimal = width() == 1 && read_number(trim(row.text));
    return fmt::format("the header has {} column{}, but this row has {}{}", width(), width() == 1 ? "" : "s",
                       row.cells.size(),
                       may_be_decimal ? "; if that is a decimal comma, start the file with the line sep=;" : "");
  }

  const std::string& origin_;
  char separator_;
  std::size_t first_;  ///< The cell of the first column.
  std::shared_ptr<RowNumbers> rows_ = std::make_shared<RowNumbers>();
  std::vector<Column> columns_;
  std::size_t count_ = 0;
};

/// If the row that was taken for a title is the header after all, a program that uses its names learns what is wrong.
void add_rival(Data& data, const Layout& layout, const std::string& origin) {
  const auto& [header, below] = *layout.rival;
  std::set<std::string> taken;
  for (const auto& entry : data) taken.insert(loose_name(entry.first));
  for (std::size_t k = 0; k < header.cells.size(); ++k) {
    const std::string name = column_name(header, k);
    if (name.empty() || taken.contains(loose_name(name))) continue;
    const bool is_gap = header.cells.size() == 1 && below.line > header.line + 1;
    Array array = empty_array(origin);
    array.provenance = std::make_shared<const Provenance>(Provenance{k + 1});
    array.defect = fmt::format("has {} at {}[0] (row {}, column {})",
                               describe_cell(is_gap || k >= below.cells.size() ? "" : below.cells[k].text), name,
                               is_gap ? header.line + 1 : below.line, k + 1);
    data.emplace(name, std::move(array));
  }
}

}  // namespace

Data parse_csv(std::string_view text, const std::string& origin) {
  std::string storage;
  text = plain_text(text, storage, origin);
  const std::optional<Layout> layout = find_layout(text);
  if (!layout) {
    throw Error(Error::Kind::Data, origin + (trim(text).empty() ? ": the file is empty" : ": the file has no header"));
  }
  const Row& header = layout->header;
  const std::string_view rest(header.text.end(), text.end());
  const auto lines = static_cast<std::size_t>(std::ranges::count(rest, '\n'));
  Table table(*layout, header, origin, std::min(lines, rest.size() / header.cells.size()));

  Rows rows(rest, layout->separator, header.line + static_cast<std::size_t>(std::ranges::count(header.text, '\n')));
  Row row;
  rows.next(row);  // The header's line end.
  Row last;
  std::optional<Row> gap;
  while (rows.next(row)) {
    if (row.is_blank()) {
      // Between the rows of a single column, a blank line is how a missing value looks.
      if (table.width() == 1 && !gap) gap = Row{{Cell{}}, row.line};
    } else if (table.fits(row) || !row.starts_like_comment()) {
      if (gap) table.append(*std::exchange(gap, std::nullopt));
      table.append(row);
      std::swap(row, last);
    }
  }
  table.refuse_totals(last);
  Data data = table.finish();
  if (layout->rival) add_rival(data, *layout, origin);
  return data;
}

}  // namespace vecfuse::io

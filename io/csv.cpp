#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <utility>

#include "io/files.hpp"
#include "io/reading.hpp"
#include "vecfuse/error.hpp"

namespace vecfuse::io {
namespace {

/// Cuts text into rows of cells, as RFC 4180 has it, but with any line end and with spaces allowed around cells.
class Rows {
 public:
  Rows(std::string_view text, std::string origin) : rest_(text), origin_(std::move(origin)) {}

  /// Moves to the next row. False at the end, where the last row stays current.
  bool next() {
    if (rest_.empty()) return false;
    line_ = next_line_;
    cells_.clear();
    skip_spaces();
    blank_ = at_line_end();
    do cells_.push_back(cell());
    while (accept(","));
    if (!at_line_end()) throw error("a quoted cell is followed by more than a comma");
    if (accept("\r\n") || accept("\n") || accept("\r")) ++next_line_;
    return true;
  }

  /// Without the quotes around them. Doubled quotes inside stay doubled: no number or name has any.
  const std::vector<std::string_view>& cells() const { return cells_; }
  bool blank() const { return blank_; }
  std::size_t line() const { return line_; }
  std::string place() const { return fmt::format("{}:{}", origin_, line_); }

  Error error(std::string_view cause) const {
    return {Error::Kind::Data, fmt::format("{}: not valid CSV: {}", place(), cause)};
  }

 private:
  static bool ends_cell(char c) { return c == ',' || c == '\n' || c == '\r'; }
  bool at_line_end() const { return rest_.empty() || rest_.front() == '\n' || rest_.front() == '\r'; }

  void skip_spaces() {
    while (accept(" ")) {
    }
  }

  bool accept(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  std::string_view take(std::size_t length) { return std::exchange(rest_, rest_.substr(length)).substr(0, length); }

  std::string_view cell() {
    skip_spaces();
    if (!accept("\""))
      return trim(take(static_cast<std::size_t>(std::ranges::find_if(rest_, ends_cell) - rest_.begin())));

    std::size_t end = rest_.find('"');
    while (end != std::string_view::npos && rest_.substr(end, 2) == "\"\"") end = rest_.find('"', end + 2);
    if (end == std::string_view::npos) throw error("a quote is never closed");
    const std::string_view content = take(end);
    next_line_ += static_cast<std::size_t>(std::ranges::count(content, '\n'));
    accept("\"");
    skip_spaces();
    return trim(content);
  }

  std::string_view rest_;
  std::string origin_;
  std::vector<std::string_view> cells_;
  bool blank_ = false;
  std::size_t line_ = 0;
  std::size_t next_line_ = 1;
};

std::optional<double> number_in(std::string_view cell) {
  if (const std::optional<double> value = non_finite(cell)) return value;
  if (cell.starts_with('+') && !cell.starts_with("+-")) cell.remove_prefix(1);
  double value = 0;
  const char* const begin = cell.data();
  const char* const end = begin + cell.size();
  const auto [stop, error] = std::from_chars(begin, end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

struct Column {
  std::string name;
  std::size_t number;  ///< From 1, as editors count.
  Array array;

  void append(std::string_view cell, std::size_t line) {
    if (!array.defect.empty()) return;
    if (const std::optional<double> value = number_in(cell)) {
      array.values.push_back(*value);
      return;
    }
    const std::string what = cell.empty() ? "an empty cell" : "the text \"" + excerpt(cell) + "\"";
    array.defect = fmt::format("has {} at {}[{}] (row {}, column {})", what, name, array.values.size(), line, number);
    array.values = {};
  }
};

std::vector<Column> read_header(Rows& rows, const std::string& origin) {
  do {
    if (!rows.next()) throw Error(Error::Kind::Data, origin + ": the file is empty");
  } while (rows.blank());

  const std::vector<std::string_view>& names = rows.cells();
  if (names.size() == 1 && names[0].find_first_of(";\t|") != std::string_view::npos)
    throw rows.error("columns must be separated by commas");
  if (std::ranges::all_of(names, [](std::string_view name) { return number_in(name).has_value(); }))
    throw rows.error("the first row must be a header that names the columns");

  std::vector<Column> columns;
  columns.reserve(names.size());
  for (const std::string_view name : names)
    columns.push_back({std::string(name), columns.size() + 1, empty_array(origin)});
  return columns;
}

/// A spreadsheet's last row often holds totals, which would pass for one more observation.
void refuse_totals(const Rows& rows, const std::vector<Column>& columns) {
  const auto says_total = [](std::string_view cell) {
    if (cell.ends_with(':')) cell.remove_suffix(1);
    return spells(cell, "total") || spells(cell, "totals") || spells(cell, "grand total") || spells(cell, "sum");
  };
  const auto ends_with_its_sum = [](const Column& column) {
    const std::vector<double>& values = column.array.values;
    if (values.size() < 3) return false;
    const double sum = std::accumulate(values.begin(), values.end() - 1, 0.0);
    return std::abs(sum - values.back()) < 1e-3 * std::abs(sum);  // The cells may be rounded.
  };
  if (std::ranges::any_of(rows.cells(), says_total) && std::ranges::any_of(columns, ends_with_its_sum))
    throw Error(Error::Kind::Data,
                rows.place() + ": this row holds totals; remove it, or label it otherwise if it is data");
}

}  // namespace

Data parse_csv(std::string_view text, const std::string& origin) {
  text = plain_text(text, origin);
  Rows rows(text.substr(0, text.find_last_not_of(" \r\n") + 1), origin);
  std::vector<Column> columns = read_header(rows, origin);

  while (rows.next()) {
    // Under a single column, a blank line is how a missing value looks.
    if (rows.blank() && columns.size() > 1) continue;
    if (rows.cells().size() != columns.size())
      throw rows.error(fmt::format("the header has {} column{}, but this row has {}", columns.size(),
                                   columns.size() == 1 ? "" : "s", rows.cells().size()));
    for (Column& column : columns) column.append(rows.cells()[column.number - 1], rows.line());
  }
  refuse_totals(rows, columns);

  Data data;
  for (Column& column : columns) {
    column.array.shape = {column.array.values.size()};
    if (!column.name.empty()) add(data, column.name, std::move(column.array));
  }
  return data;
}

}  // namespace vecfuse::io

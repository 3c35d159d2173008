#include "io/csv/rows.hpp"

#include <algorithm>

#include "io/labels/reading.hpp"
#include "io/text/cell.hpp"

namespace vecfuse::io {
namespace {

bool ends_line(char c) { return c == '\n' || c == '\r'; }

/// Whether the text between two quotes is whole rows of `width` cells, with each quote alone in its cell.
bool lies_between_ditto_marks(std::string_view text, char separator, std::size_t width) {
  const std::size_t first = text.find_first_not_of(' ');
  if (first == std::string_view::npos) return false;
  const char start = text[first];
  const char end = text[text.find_last_not_of(' ')];
  if (start == separator ? end != separator && !ends_line(end) : !ends_line(start) || end != separator) return false;
  const auto separators = static_cast<std::size_t>(std::ranges::count(text, separator));
  return separators == count_line_ends(text) * (width - 1);
}

}  // namespace

std::size_t count_line_ends(std::string_view text) {
  return static_cast<std::size_t>(std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r')));
}

std::string Cell::unquoted() const {
  std::string plain;
  for (std::size_t k = 0; k < text.size(); k += is_quoted && text[k] == '"' ? 2 : 1) plain += text[k];
  return plain;
}

bool Row::is_blank() const {
  // A lone "" is how pandas writes a missing value in a single column.
  if (!fault.empty() || (cells.size() == 1 && cells[0].is_quoted)) return false;
  return std::ranges::all_of(cells, [](const Cell& cell) { return cell.text.empty(); });
}

bool Rows::next(Row& row) {
  if (rest_.empty()) return false;
  skip_spaces();
  const std::string_view start = rest_;
  row.line = line_;
  row.cells.clear();
  across_lines_ = {};
  do {
    row.fault = row.cells.size() < kMostNames ? read_cell(row.cells.emplace_back()) : kTooManyNames;
  } while (row.fault.empty() && accept_separator());
  if (row.fault.empty() && !at_line_end()) row.fault = "a quoted cell is followed by more than a separator";
  if (row.fault.empty() && lies_between_ditto_marks(across_lines_, separator_, row.cells.size()))
    row.fault = "a lone quote, such as a ditto mark, would join this row to the next; write the cell out";
  if (!row.fault.empty()) {
    rest_ = start.substr(static_cast<std::size_t>(std::ranges::find_if(start, ends_line) - start.begin()));
    line_ = row.line;
  }
  row.text = start.substr(0, start.size() - rest_.size());
  if (accept("\n") || accept("\r\n") || accept("\r")) ++line_;
  return true;
}

void Rows::skip_spaces() {
  while (!rest_.empty() && (rest_.front() == ' ' || (rest_.front() == '\t' && separator_ != '\t')))
    rest_.remove_prefix(1);
}

bool Rows::accept(std::string_view text) {
  if (!rest_.starts_with(text)) return false;
  rest_.remove_prefix(text.size());
  return true;
}

bool Rows::accept_separator() {
  const std::size_t before = rest_.size();
  skip_spaces();
  return separator_ == ' ' ? rest_.size() < before && !at_line_end() : accept({&separator_, 1});
}

bool Rows::at_line_end() const { return rest_.empty() || ends_line(rest_.front()); }

/// Gives the fault, if there is one.
std::string_view Rows::read_cell(Cell& cell) {
  skip_spaces();
  cell.is_quoted = accept("\"");
  if (!cell.is_quoted) {
    const auto* const end = std::ranges::find_if(rest_, [this](char c) { return c == separator_ || ends_line(c); });
    cell.text = trim({rest_.begin(), end});
    rest_ = {end, rest_.end()};
    return {};
  }
  std::size_t end = rest_.find('"');
  while (end != std::string_view::npos && rest_.substr(end, 2) == "\"\"") end = rest_.find('"', end + 2);
  if (end == std::string_view::npos) return "a quote is never closed";
  cell.text = trim(rest_.substr(0, end));
  if (const std::size_t line_ends = count_line_ends(rest_.substr(0, end)); line_ends > 0) {
    line_ += line_ends;
    across_lines_ = rest_.substr(0, end);
  }
  rest_.remove_prefix(end + 1);
  return {};
}

}  // namespace vecfuse::io

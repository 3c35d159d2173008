#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace vecfuse::io {

struct Cell {
  std::string_view text;  ///< Without the spaces and quotes around it. Doubled quotes inside are still doubled.
  bool is_quoted = false;

  std::string unquoted() const;
};

struct Row {
  std::vector<Cell> cells;
  std::size_t line = 0;  ///< Where it starts, from 1.
  std::string_view text;
  std::string_view fault;  ///< Why it is not valid CSV, if so. It is then taken to be one line.

  bool is_blank() const;
  bool starts_like_comment() const { return text.starts_with('#'); }
};

/// Of whichever kind the text has.
std::size_t count_line_ends(std::string_view text);

/// Cuts text into rows of cells, as RFC 4180 has it, but with any separator and line end, and spaces around cells.
/// If the separator is a space, any run of spaces is one.
class Rows {
 public:
  Rows(std::string_view text, char separator, std::size_t first_line = 1)
      : rest_(text), separator_(separator), line_(first_line) {}

  /// False at the end.
  bool next(Row& row);

 private:
  void skip_spaces();
  bool accept(std::string_view text);
  bool accept_separator();
  bool at_line_end() const;
  std::string_view read_cell(Cell& cell);

  std::string_view rest_;
  char separator_;
  std::size_t line_;
  std::string_view across_lines_;  ///< The last quoted cell of this row that has a line end in it.
};

}  // namespace vecfuse::io

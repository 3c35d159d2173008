#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "io/csv/rows.hpp"
#include "io/labels/provenance.hpp"
#include "vecfuse/data.hpp"

namespace vecfuse::io {

/// The decimal marks that some numbers leave no doubt of.
struct Marks {
  bool point = false;
  bool comma = false;

  void add(char mark) {
    point = point || mark == '.';
    comma = comma || mark == ',';
  }
};

/// Makes an Array of the cells of one column: numbers, labels, or the first defect.
class Column {
 public:
  /// The caller notes each row in `provenance.rows` before it appends that row's cell.
  Column(std::string name, Provenance provenance, std::size_t expected_rows, DecimalMark stated);

  void append(const Cell& cell);

  const std::string& name() const { return name_; }
  const std::vector<double>& values() const { return values_; }
  Key key() const;
  /// What it shows of the file's decimal mark. Dates and codes such as `01.2024` show nothing.
  Marks marks() const { return has_padding_ ? Marks() : marks_; }

  /// What `1,234` and `1.234` mean depends on the separator and on the marks of all columns.
  Array finish(const std::string& origin, char separator, const Marks& of_file, std::shared_ptr<const Table> table);

 private:
  struct Seen {
    std::size_t position;
    std::string text;
    char mark;
  };

  std::string has(std::string_view what, std::size_t position) const;
  void note_mark(const Cell& cell, char mark, std::size_t position);
  void note_marks_shown(std::string_view text);
  void append_text(const Cell& cell, std::size_t position);
  bool is_decimal(char mark, char separator, const Marks& of_file) const;
  std::string doubt(char separator, const Marks& of_file) const;

  std::string name_;
  Provenance provenance_;
  std::size_t expected_rows_;
  char stated_mark_;
  std::size_t count_ = 0;
  std::vector<double> values_;
  std::string defect_;
  std::shared_ptr<Labels> labels_;
  std::unique_ptr<Seen> first_with_mark_;
  Marks marks_;
  bool has_unmarked_ = false;  ///< A number with no mark.
  bool has_padding_ = false;   ///< A number with a needless leading zero.
};

}  // namespace vecfuse::io

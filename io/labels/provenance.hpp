#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "io/labels/labels.hpp"
#include "vecfuse/data.hpp"

namespace vecfuse::io {

/// The row of its file, from 1, in which each element of an array stands.
class RowNumbers {
 public:
  /// From this position on, rows go up by one until the next jump.
  struct Jump {
    std::size_t position;
    std::size_t row;
  };

  /// Positions come in order.
  void note(std::size_t position, std::size_t row);
  std::size_t operator[](std::size_t position) const;
  const std::vector<Jump>& jumps() const { return jumps_; }

 private:
  std::vector<Jump> jumps_;
};

/// A column that may tell what each row of its table is about.
struct Key {
  std::string name;  ///< Empty for R's row names.
  std::size_t column = 0;
  std::shared_ptr<const Labels> labels{};
  std::vector<double> numbers{};  ///< Instead of labels. Neither is set if the column can name no rows.
};

/// A row that seems to hold totals or means.
struct Summary {
  std::string label;
  std::size_t row;
};

/// What arrays from one place share.
struct Table {
  enum class Kind {
    Columns,  ///< Of a CSV file or a data frame.
    Lists,    ///< Of a JSON file, where nothing ties one to another.
    Keyed,    ///< One array, given by label.
  };

  Kind kind = Kind::Columns;
  std::vector<Key> keys{};
  std::vector<Summary> summaries{};
};

struct Provenance {
  /// A CSV file's column, from 1, whose name is matched loosely. 0 for JSON, where one number may be a scalar or a
  /// vector.
  std::size_t column = 0;
  std::shared_ptr<const RowNumbers> rows{};  ///< Null if they are just counted from 1.
  /// Set if the array has text. It may then serve as an index or as levels, whatever its defect as numbers. With two
  /// axes or more, the array has their shape.
  std::shared_ptr<const Labels> labels{};
  std::shared_ptr<const Table> table{};
  std::shared_ptr<const Labels> levels{};   ///< Of a categorical column.
  std::shared_ptr<const Table> headings{};  ///< Of a matrix that has names for its columns.
  /// Set if the name is given in several files. All but one may be keys of tables of groups.
  std::vector<Array> namesakes{};
  /// By axis, those after the first that are given by label.
  std::map<std::size_t, std::shared_ptr<const Table>> inner_keys{};

  /// What may name the entries along an axis, or null.
  const Table* table_along(std::size_t axis) const;
  /// Makes the array one that is given by label along that axis.
  void set_keys(std::size_t axis, std::shared_ptr<const Labels> keys);
  std::size_t row(std::size_t position) const { return rows ? (*rows)[position] : position + 1; }
  /// `y[3]`, and for a CSV file `y[3] (row 5, column 2)`.
  std::string place(const std::string& name, std::size_t position) const;
};

}  // namespace vecfuse::io

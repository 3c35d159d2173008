#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "io/labels.hpp"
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

/// A column of text, which may tell what each row of its table is about.
struct Key {
  std::string name;  ///< Empty for R's row names.
  std::size_t column = 0;
  std::shared_ptr<const Labels> labels;
};
using Keys = std::vector<Key>;

struct Provenance {
  /// A CSV file's column, from 1, whose name is matched loosely. 0 for JSON, where one number may be a scalar or a
  /// vector.
  std::size_t column = 0;
  std::shared_ptr<const RowNumbers> rows{};  ///< Null if they are just counted from 1.
  /// Set if the array starts with text. It then has a defect as numbers, but may serve as an index.
  std::shared_ptr<const Labels> labels{};
  std::shared_ptr<const Keys> keys{};  ///< Those of its table or JSON file, all of whose arrays share this.
  /// Set if the name is given twice, but only to columns of labels. All but one may be keys of tables of groups.
  std::vector<Array> namesakes{};

  std::size_t row(std::size_t position) const { return rows ? (*rows)[position] : position + 1; }
  /// `y[3]`, and for a CSV file `y[3] (row 5, column 2)`.
  std::string place(const std::string& name, std::size_t position) const;
};

}  // namespace vecfuse::io

#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "ir/plan/backend.hpp"

// Finds the rows that are equal, bit for bit, in some columns.
namespace vecfuse::ir {

using Row = std::uint32_t;

/// A vector of numbers, or a column of a matrix.
struct Column {
  const double* numbers;
  std::int64_t position = 0;
  std::int64_t columns = 1;

  const double& operator[](Row row) const { return numbers[matrix_offset(row, position, columns)]; }
};

struct RowKey {
  std::size_t rows = 0;
  std::vector<Column> columns{};
  std::vector<const BoundIndex*> indices{};
  std::span<const double> mask{};  ///< If not empty, the rows where it is 0 are left out.
};

struct RowClasses {
  static constexpr Row kLeftOut = std::numeric_limits<Row>::max();

  std::vector<Row> class_of;   ///< By row.
  std::vector<Row> first_row;  ///< By class.
  bool is_finite = true;       ///< All that they were told apart by is.

  std::size_t count() const { return first_row.size(); }
};

/// Nothing if there are more than `most` classes, which is at most half of the rows. Where nearly all rows differ, a
/// small sample shows that.
std::optional<RowClasses> classify_rows(const RowKey& key, std::size_t most);

/// If the index has another entry in each class and reaches all of its `extent`, gives each class that entry's number.
bool number_by_index(RowClasses& classes, const BoundIndex* index, std::size_t extent);

}  // namespace vecfuse::ir

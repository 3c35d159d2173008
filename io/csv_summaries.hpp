#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "io/csv_rows.hpp"

namespace vecfuse::io {

/// Watches for the totals and means at the foot of a spreadsheet, which would pass for more observations. A label is
/// not proof, since a firm may be called Total: the row must also hold the sum or mean of a column.
class Summaries {
 public:
  /// For each row in turn.
  void note(const Row& row);

  /// The position of a row that sums up this column, if there is one.
  std::optional<std::size_t> find(std::span<const double> column) const;

 private:
  struct Uses {
    std::size_t count = 0;
    std::size_t position = 0;
  };

  std::size_t count_ = 0;
  std::size_t foot_ = 0;  ///< From here on, all rows are labelled as summaries.
  std::map<std::string_view, Uses> by_label_;
  std::vector<std::size_t> subtotals_;
};

}  // namespace vecfuse::io

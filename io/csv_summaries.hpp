#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "io/csv_rows.hpp"
#include "io/provenance.hpp"

namespace vecfuse::io {

/// Watches for the totals and means in a spreadsheet, which would pass for more observations. A plain `Total` is proof
/// enough, and so is one `Mean`. A label that has other meanings must also have the numbers to match.
class Summaries {
 public:
  enum class Statistic { Sum, Mean, SumOrMean, Variance, Deviation, StandardError, Least, Greatest, Count };

  /// For each row in turn. Its text outlives this.
  void note(const Row& row);

  /// `columns` are those of numbers.
  std::vector<Summary> find(std::span<const std::span<const double>> columns) const;

 private:
  struct Uses {
    Statistic statistic;
    bool is_plain;
    std::size_t first_line;
    std::vector<std::size_t> positions{};
  };

  bool summarises(const Uses& uses, std::span<const double> column) const;

  std::vector<bool> is_labelled_;  ///< By row.
  std::map<std::string_view, Uses> by_label_;
};

}  // namespace vecfuse::io

#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "io/csv/rows.hpp"
#include "io/labels/provenance.hpp"

namespace vecfuse::io {

/// Watches for the totals and means in a spreadsheet, which would pass for more observations.
class Summaries {
 public:
  enum class Statistic { Sum, Mean, SumOrMean, Median, Variance, Deviation, StandardError, Least, Greatest, Count };
  /// When a label is proof enough. Failing that, the row's numbers must match.
  enum class Proof { Never, OnceAtAnEnd, Once, Always };

  /// For each row in turn. Its text outlives this.
  void note(const Row& row);

  /// The columns are those of numbers.
  std::vector<Summary> find(std::span<const std::span<const double>> all_columns) const;

 private:
  struct Uses {
    Statistic statistic;
    Proof proof;
    std::size_t first_line;
    std::vector<std::size_t> positions{};
  };

  std::vector<double> beside(std::size_t position, int step, std::span<const double> column, bool whole) const;
  bool summarises(const Uses& uses, std::span<const double> column) const;

  std::vector<bool> is_labelled_;  ///< By row.
  std::map<std::string_view, Uses> by_label_;
};

}  // namespace vecfuse::io

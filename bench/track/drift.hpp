#pragma once

#include <vector>

#include "bench/track/record.hpp"
#include "bench/track/row_name.hpp"
#include "bench/track/statistics.hpp"

namespace vecfuse::bench::track {

/// How much slower the machine was in one run than in another.
struct Drift {
  Estimate ratio{};
  std::size_t rows = 0;  ///< The reference rows that it comes from. Without any, the ratio is 1.
};

/// The host and a device drift apart, so each has its own reference rows.
inline Drift drift_between(const Record& base, const Record& next, bool on_device) {
  const RowIndex base_rows(base);
  std::vector<Estimate> ratios;
  for (const RowRecord& row : next.rows) {
    if (row.device.empty() == on_device || !is_reference(row.name)) continue;
    const RowRecord* before = base_rows.find(row.name);
    if (before != nullptr) ratios.push_back(ratio_of(level(before->call), level(row.call)));
  }
  return ratios.empty() ? Drift{} : Drift{common_ratio(ratios), ratios.size()};
}

/// Every row is compiled on the host.
inline bool runs_on_device(const RowRecord& row, Quantity quantity) {
  return quantity == Quantity::Call && !row.device.empty();
}

}  // namespace vecfuse::bench::track

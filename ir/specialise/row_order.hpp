#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ir/plan/backend.hpp"

// An order of rows that makes gathers and scatters cheap.
//
// A *strip* is a run of vectors of rows in which each lane stays in one group. A loop gathers once at the start of a
// strip, adds up in a register, and scatters once at its end. With four lanes, and groups a to f:
//
//     a b c d   a b c d   a b c d | a e f f   a e f f | b c e
//
// Large groups take several lanes and strips, so there is no padding however uneven the groups are.
//
// Where two indices are fully crossed, as persons and items are, the lanes of a strip can meet the items in step. The
// second index is then *uniform*: it has one entry throughout a vector, so its gather is a broadcast.
namespace vecfuse::ir {

struct IndexData {
  std::span<const BoundIndex> entries;
  std::int64_t extent;
};

struct RowOrder {
  /// Which of the indices are strip-invariant. If none is, no order pays and `rows` is empty.
  std::vector<bool> strip_invariant;
  /// The user's row at each position.
  std::vector<std::uint32_t> rows;
};

/// The indices are all of one size. The order depends on nothing but them and the number of lanes.
RowOrder choose_row_order(std::span<const IndexData> indices, int lanes);

/// Whether most vectors of rows have one entry throughout. `rows` is their order, or empty for the user's.
bool is_uniform(const IndexData& index, std::span<const std::uint32_t> rows, int lanes);

/// A bound input with its rows in that order. `columns` is for a matrix.
std::shared_ptr<const Block> reorder(const Block& block, Input::Role role, std::int64_t columns,
                                     std::span<const std::uint32_t> rows);

}  // namespace vecfuse::ir

#pragma once

#include <cstdint>
#include <vector>

#include "ir/vector/program.hpp"

namespace vecfuse::ir {

/// Whether a loop can compute the node row by row, with no memory of its own.
inline bool is_row_work(const Node& node) {
  return !node.is_scalar() && (is_elementwise(node.op) || category(node.op) == Category::Row);
}

/// Whether operand `k` is read one row at a time, as against being needed whole before the node can start.
inline bool reads_by_row(const Program& program, const Node& node, std::size_t k) {
  if (program[node.args[k]].is_scalar()) return false;
  return is_elementwise(node.op) || (category(node.op) == Category::Reduction && (k == 0 || node.op == Op::Dot));
}

/// Whether the node depends on where the rows of operand `k` are. It does not on those of its own index or matrix.
inline bool needs_whole(const Program& program, const Node& node, std::size_t k) {
  return !(k == 1 && maps_rows(node.op)) && !reads_by_row(program, node, k);
}

/// So few rows that whatever a loop prepares or finishes to save time in each row costs more than it saves.
inline bool is_short(const Size& rows) { return rows.is_constant() && rows.constant() <= 16; }

/// Work runs in levels: a level's scalars first, then its loops, one for each size, and its prefix sums.
struct Schedule {
  /// By node: when it is (first) computed.
  std::vector<std::uint32_t> level;
  /// By node: row work that is written to memory. Other row work is computed by each loop that needs it.
  std::vector<bool> stored;
};

Schedule schedule_fused(const Program& program);
Schedule schedule_unfused(const Program& program);

}  // namespace vecfuse::ir

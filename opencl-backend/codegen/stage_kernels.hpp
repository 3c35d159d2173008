#pragma once

#include <optional>
#include <vector>

#include "ir/plan/plan.hpp"
#include "opencl-backend/codegen/kernel.hpp"
#include "opencl-backend/codegen/layout.hpp"

namespace vecfuse::opencl {

/// Work that a shared kernel does after the stage's own: a scan, or the rest of a ScatterAdd or VecMat, whose operand
/// the loop has only written down.
struct Epilogue {
  ir::NodeId node;
  Location from;
  Location to;
  Location matrix{};
};

struct StageCode {
  /// Absent if there is nothing to do for one. Its parameters are the packed buffers that it uses, by their names, and
  /// those that it needs of `table`, `scalars`, `rows`, `totals` and `totals_at`. Work-group g of n leaves its part of
  /// the stage's k-th total at `totals[totals_at + k * n + g]`.
  std::optional<KernelSource> kernel;
  std::vector<Epilogue> epilogues;
};

StageCode write_stage(const ir::Plan& plan, std::size_t stage, const Style& style, DeviceLayout& layout);

}  // namespace vecfuse::opencl

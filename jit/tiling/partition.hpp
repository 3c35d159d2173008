#pragma once

#include <cstdint>
#include <vector>

#include "ir/plan/backend.hpp"

namespace vecfuse::jit {

/// A loop over more than one block of rows.
inline bool is_long(const ir::Plan& plan, const ir::Stage& stage) {
  return stage.kind == ir::Stage::Kind::Loop && plan.variant.long_sizes.contains(stage.size);
}

/// How a long loop's rows are shared out. It depends on the data alone, so the bits cannot depend on the threads.
///
/// Each block of rows has partial results of its own for the scalars. A *part* is a run of blocks that one thread
/// takes. The first adds to the vectors themselves, and each other to *windows* that cover just the elements that its
/// rows point to. There are as many parts as there is memory for windows.
struct Partition {
  struct Window {
    std::int64_t first = 0;
    std::int64_t length = 0;
    std::int64_t offset = 0;  ///< Among the windows of its part.
  };

  struct Part {
    std::int64_t first_block;
    std::int64_t end_block;
    std::vector<Window> windows{};  ///< For each reduction to a vector.
    std::int64_t length = 0;        ///< Of them together.
    std::int64_t offset = 0;        ///< Among the windows of all parts.
  };

  Partition(const ir::Plan& plan, const ir::Stage& stage, const ir::Binding& binding);

  std::vector<ir::NodeId> scalars;
  std::vector<ir::NodeId> vectors;
  std::int64_t rows;
  std::int64_t block_rows;
  std::int64_t blocks;
  std::vector<Part> parts;
};

}  // namespace vecfuse::jit

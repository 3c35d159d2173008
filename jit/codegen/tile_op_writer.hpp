#pragma once

#include <span>
#include <unordered_map>

#include "jit/codegen/emit.hpp"
#include "jit/codegen/mapping.hpp"
#include "jit/tiling/subloops.hpp"

namespace vecfuse::jit {

/// What the subloops of one loop stage share while they are written.
struct LoopScope {
  PlanScope& plan;
  const ir::Stage& stage;
  const LoopShape& shape;
  llvm::Value* slots;
  std::unordered_map<ir::NodeId, Mapping> mappings{};
  /// The rows of the block being written.
  llvm::Value* begin = nullptr;
  llvm::Value* end = nullptr;

  /// Where a row lies in the tile op's slot, in the tile that starts at `tile`.
  llvm::Value* slot(TileOp tile_op, llvm::Value* tile, llvm::Value* row) const;
  Values identities(const std::vector<ir::NodeId>& reductions, int lanes) const;
  /// Two partial results of a reduction. Those of a LogProduct are products less 1, and not yet logarithms.
  llvm::Value* join(ir::NodeId reduction, llvm::Value* total, llvm::Value* term) const;
};

/// The rows of one iteration.
struct Rows {
  llvm::Value* first;
  int lanes;
  llvm::Value* active = nullptr;  ///< How many exist, and
  llvm::Value* mask = nullptr;    ///< which; both null if all do.
  bool in_strip = false;
  bool every_iteration = false;  ///< Has a mask, and not only the last.
};

/// The reductions to a scalar that a subloop has, in order.
std::vector<ir::NodeId> reductions_of(const ir::Plan& plan, const Subloop& subloop);

/// Writes the body of a subloop's loops. Its totals are the partial results of those reductions.
class TileOpWriter {
 public:
  TileOpWriter(const LoopScope& loop, const Subloop& subloop, llvm::Value* tile);

  void emit(const Rows& rows, std::span<llvm::Value*> totals);
  /// In the iteration being written. A strip sets its gathers here, and reads what it scatters.
  llvm::Value*& value(ir::NodeId id) { return values_[id]; }

  Values identities(int lanes) const { return loop_.identities(reductions_, lanes); }
  Values narrowed(Values totals, int lanes);

 private:
  const Mapping& mapping(ir::NodeId id) const { return loop_.mappings.at(id); }
  llvm::Value* slot(TileOp tile_op, const Rows& rows);
  llvm::Value* address(ir::NodeId id, const Rows& rows);
  llvm::Value* stream(TileOp tile_op, const Rows& rows);
  llvm::Value* operand(ir::NodeId id, std::size_t k, const Rows& rows);
  llvm::Value* masked(const Rows& rows, llvm::Value* value, llvm::Value* otherwise);
  llvm::Value* combined_mask(ir::NodeId id, const Rows& rows);
  llvm::Value* compute(ir::NodeId id, const Rows& rows);
  llvm::Value* select_or_call(ir::NodeId id, const Rows& rows);
  llvm::Value* accumulate(ir::NodeId id, llvm::Value* total, const Rows& rows);

  const LoopScope& loop_;
  PlanScope& scope_;
  Writer& writer_;
  const Subloop& subloop_;
  llvm::Value* first_slot_;  ///< Where its row 0 would be.
  std::vector<ir::NodeId> reductions_;
  std::unordered_map<ir::BufferId, llvm::Value*> buffers_;
  std::unordered_map<ir::SizeId, llvm::Value*> offsets_;
  std::unordered_map<ir::NodeId, llvm::Value*> invariants_;  ///< As one vector.
  std::unordered_map<ir::NodeId, llvm::Value*> values_;
};

}  // namespace vecfuse::jit

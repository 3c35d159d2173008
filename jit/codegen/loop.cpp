// One block of a loop stage: its tiles, and the subloops on each.

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "jit/codegen/subloop_writer.hpp"

namespace vecfuse::jit {
namespace {

class LoopWriter {
 public:
  LoopWriter(PlanScope& scope, const ir::Stage& stage, const LoopShape& shape, std::span<const Subloop> subloops)
      : scope_(scope), writer_(scope.writer), loop_{scope, stage, shape, slots_for(scope, shape)}, subloops_(subloops) {
    for (const Subloop& subloop : subloops)
      std::ranges::copy(reductions_of(scope.plan, subloop), std::back_inserter(reductions_));
  }

  /// The block's tiles, or just one of them.
  void emit(RowRange block, std::optional<RowRange> tile, VectorOf vector_of) {
    loop_.begin = block.begin;
    loop_.end = block.end;
    prepare_mappings(vector_of);
    for (const NodeId id : by_lane_) loop_.mappings.at(id).clear_lanes();
    const Values totals = tile ? finished(emit_tile(tile->begin, tile->end)) : emit_block(block.begin, block.end);
    for (std::size_t k = 0; k < totals.size(); ++k)
      scope_.scalars[reductions_[k]] = writer_.narrow(totals[k], 1, ir::join_op(scope_.node(reductions_[k]).op));
    for (const NodeId id : by_lane_) loop_.mappings.at(id).add_up_lanes();
  }

 private:
  static llvm::Value* slots_for(PlanScope& scope, const LoopShape& shape) {
    if (!shape.slots_on_stack) return scope.work;
    if (scope.stack_slots == nullptr) {
      scope.stack_slots =
          scope.writer.on_stack(scope.writer.getDoubleTy(), LoopShape::kStackDoubles, ir::Block::kAlignment);
    }
    return scope.stack_slots;
  }

  void prepare_mappings(VectorOf vector_of) {
    std::vector<TileOp> tile_ops;
    for (const Subloop& subloop : subloops_) std::ranges::copy(subloop.tile_ops, std::back_inserter(tile_ops));
    llvm::Value* unused = nullptr;
    std::set<NodeId> matrices;
    // One pointer for each array saves registers, and shows LLVM which loads are the same.
    std::map<NodeId, llvm::Value*> addresses;
    const auto address = [&](NodeId id) {
      llvm::Value*& known = addresses[id];
      return known = known != nullptr ? known : scope_.address(id);
    };
    for (const auto [action, id, slot] : tile_ops) {
      const ir::Node& node = scope_.node(id);
      const bool adds = action == TileOp::Action::Reduce;
      if (!ir::maps_rows(node.op) || (!adds && action != TileOp::Action::Compute)) continue;
      Mapping mapping{writer_,
                      adds ? vector_of(id) : address(node.args[0]),
                      address(node.args[1]),
                      scope_.size(scope_.plan.program.input_of(node.args[1]).extent),
                      node.guarded(),
                      is_uniform(scope_.plan, id),
                      scope_.host.lanes};
      if (sums_by_lane(scope_.plan, id)) {
        if (unused == nullptr)
          unused = writer_.at(scope_.work, scope_.parameter(Parameter::Slot, loop_.shape.work_for_slots()));
        mapping.lane_sums = std::exchange(unused, writer_.at(unused, mapping.lane_sums_length()));
        by_lane_.push_back(id);
      }
      if (node.op == Op::VecMat && matrices.insert(node.args[1]).second)
        columns_ = columns_ != nullptr ? writer_.CreateAdd(columns_, mapping.extent) : mapping.extent;
      loop_.mappings.emplace(id, mapping);
    }
  }

  /// `v @ X` should find the tile's part of X in the cache where `X @ v` left it, so more columns mean fewer rows.
  llvm::Value* tile_rows() {
    constexpr std::int64_t kCachedEntries = 2560;
    llvm::Value* most = writer_.integer(loop_.shape.tile_rows);
    if (columns_ == nullptr) return most;
    llvm::Value* rows = writer_.integer(ir::kPanelRows);
    for (std::int64_t more = 2 * ir::kPanelRows; more <= loop_.shape.tile_rows; more *= 2) {
      llvm::Value* fits = writer_.CreateICmpSLE(columns_, writer_.integer(kCachedEntries / more));
      rows = writer_.CreateSelect(fits, writer_.integer(more), rows);
    }
    return rows;
  }

  bool multiplies(NodeId reduction) const { return scope_.node(reduction).op == Op::LogProduct; }

  /// Running products become their logarithms.
  Values finished(Values totals) {
    for (std::size_t k = 0; k < totals.size(); ++k) {
      if (multiplies(reductions_[k])) totals[k] = writer_.evaluate(Op::Log1p, {totals[k]});
    }
    return totals;
  }

  Values emit_tiles(llvm::Value* begin, llvm::Value* end, llvm::Value* tile) {
    return writer_.loop(begin, end, tile, loop_.identities(reductions_, tail_lanes(scope_.host)),
                        [&](llvm::Value* first, Values totals) {
                          const Values parts = emit_tile(first, writer_.minimum(writer_.CreateAdd(first, tile), end));
                          for (std::size_t k = 0; k < totals.size(); ++k)
                            totals[k] = loop_.join(reductions_[k], totals[k], parts[k]);
                          return totals;
                        });
  }

  /// Takes the logarithms of the running products after as many tiles as cannot overflow a lane.
  Values emit_runs_of_tiles(llvm::Value* begin, llvm::Value* end, llvm::Value* tile) {
    const int lanes = tail_lanes(scope_.host);
    llvm::Value* run =
        writer_.CreateMul(tile, writer_.integer(LoopShape::kMostFactors * lanes / loop_.shape.tile_rows));
    return writer_.loop(begin, end, run, loop_.identities(reductions_, lanes), [&](llvm::Value* first, Values totals) {
      const Values parts = finished(emit_tiles(first, writer_.minimum(writer_.CreateAdd(first, run), end), tile));
      for (std::size_t k = 0; k < totals.size(); ++k) {
        totals[k] = writer_.evaluate(ir::join_op(scope_.node(reductions_[k]).op), {totals[k], parts[k]});
      }
      return totals;
    });
  }

  /// Gives the reductions over the rows.
  Values emit_block(llvm::Value* begin, llvm::Value* end) {
    if (loop_.shape.tile_rows == 0) return emit_tile(begin, end);
    const bool has_product = std::ranges::any_of(reductions_, [this](NodeId id) { return multiplies(id); });
    return has_product ? emit_runs_of_tiles(begin, end, tile_rows()) : emit_tiles(begin, end, tile_rows());
  }

  Values emit_tile(llvm::Value* begin, llvm::Value* end) {
    Values totals;
    for (const Subloop& subloop : subloops_) {
      std::ranges::copy(emit_subloop(loop_, subloop, begin, end), std::back_inserter(totals));
    }
    return totals;
  }

  PlanScope& scope_;
  Writer& writer_;
  LoopScope loop_;
  std::span<const Subloop> subloops_;
  std::vector<NodeId> reductions_;  ///< Those to a scalar, in the order of the subloops.
  std::vector<NodeId> by_lane_;
  llvm::Value* columns_ = nullptr;  ///< Of the matrices in `v @ X`, together.
};

}  // namespace

void emit_rows(PlanScope& scope, const ir::Stage& stage, const LoopShape& shape, RowRange block, VectorOf vector_of) {
  LoopWriter(scope, stage, shape, shape.subloops).emit(block, std::nullopt, vector_of);
}

void emit_subloop_alone(PlanScope& scope, const ir::Stage& stage, const LoopShape& shape, const Subloop& subloop,
                        RowRange block, RowRange tile, VectorOf vector_of) {
  LoopWriter(scope, stage, shape, {&subloop, 1}).emit(block, tile, vector_of);
}

}  // namespace vecfuse::jit

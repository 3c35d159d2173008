// One block of a loop stage: its tiles, and the subloops on each.

#include <algorithm>
#include <set>

#include "jit/codegen/subloop_writer.hpp"

namespace vecfuse::jit {
namespace {

class LoopWriter {
 public:
  LoopWriter(PlanScope& scope, const ir::Stage& stage, const LoopShape& shape)
      : scope_(scope), writer_(scope.writer), loop_{scope, stage, shape, slots_for(scope, shape)} {
    for (const Subloop& subloop : shape.subloops)
      std::ranges::copy(reductions_of(scope.plan, subloop), std::back_inserter(reductions_));
  }

  void emit(llvm::Value* begin, llvm::Value* end, llvm::function_ref<llvm::Value*(NodeId)> vector_of) {
    prepare_mappings(vector_of);
    const Values totals = emit_block(begin, end);
    for (std::size_t k = 0; k < totals.size(); ++k) scope_.scalars[reductions_[k]] = totals[k];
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

  void prepare_mappings(llvm::function_ref<llvm::Value*(NodeId)> vector_of) {
    llvm::Value* unused = writer_.at(scope_.work, writer_.integer(loop_.shape.work_for_slots()));
    std::set<NodeId> matrices;
    for (const auto [action, id] : loop_.stage.steps) {
      const ir::Node& node = scope_.node(id);
      const bool adds = action == ir::Step::Action::Reduce;
      if (!ir::maps_rows(node.op) || (!adds && action != ir::Step::Action::Compute)) continue;
      Mapping mapping{writer_,
                      adds ? vector_of(id) : scope_.address(node.args[0]),
                      scope_.address(node.args[1]),
                      scope_.size(scope_.plan.program.input_of(node.args[1]).extent),
                      node.guarded(),
                      is_uniform(scope_.plan, id),
                      scope_.host.lanes};
      if (sums_by_lane(scope_.plan, id)) {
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

  Values joined(Values totals, const Values& parts) {
    for (std::size_t k = 0; k < totals.size(); ++k) {
      totals[k] = writer_.evaluate(ir::join_op(scope_.node(reductions_[k]).op), {totals[k], parts[k]});
    }
    return totals;
  }

  /// The rows from `begin`, which starts a panel, to `end`. Gives the reductions over them.
  Values emit_block(llvm::Value* begin, llvm::Value* end) {
    loop_.begin = begin;
    loop_.end = end;
    for (const NodeId id : by_lane_) loop_.mappings.at(id).clear_lanes();
    Values totals;
    if (loop_.shape.tile_rows == 0) {
      totals = emit_tile(begin, end);
    } else {
      llvm::Value* tile = tile_rows();
      totals = writer_.loop(begin, end, tile, loop_.identities(reductions_, tail_lanes(scope_.host)),
                            [&](llvm::Value* first, Values so_far) {
                              return joined(std::move(so_far),
                                            emit_tile(first, writer_.minimum(writer_.CreateAdd(first, tile), end)));
                            });
    }
    for (std::size_t k = 0; k < totals.size(); ++k) {
      totals[k] = writer_.narrow(totals[k], 1, ir::join_op(scope_.node(reductions_[k]).op));
    }
    for (const NodeId id : by_lane_) loop_.mappings.at(id).add_up_lanes();
    return totals;
  }

  Values emit_tile(llvm::Value* begin, llvm::Value* end) {
    Values totals;
    for (const Subloop& subloop : loop_.shape.subloops) {
      std::ranges::copy(emit_subloop(loop_, subloop, begin, end), std::back_inserter(totals));
    }
    return totals;
  }

  PlanScope& scope_;
  Writer& writer_;
  LoopScope loop_;
  std::vector<NodeId> reductions_;  ///< Those to a scalar, in the order of the subloops.
  std::vector<NodeId> by_lane_;
  llvm::Value* columns_ = nullptr;  ///< Of the matrices in `v @ X`, together.
};

}  // namespace

void emit_rows(PlanScope& scope, const ir::Stage& stage, llvm::Value* begin, llvm::Value* end,
               llvm::function_ref<llvm::Value*(ir::NodeId)> vector_of) {
  const LoopShape shape = shape_loop(scope.plan, stage, scope.host);
  LoopWriter(scope, stage, shape).emit(begin, end, vector_of);
}

}  // namespace vecfuse::jit

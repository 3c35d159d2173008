#include "jit/codegen/subloop_writer.hpp"

#include <algorithm>
#include <numeric>

#include "jit/codegen/products.hpp"
#include "jit/tiling/strips.hpp"

namespace vecfuse::jit {
namespace {

using Action = TileOp::Action;

/// Products with a matrix keep a panel's rows in registers while they walk the columns.
void emit_panels(const LoopScope& loop, const Subloop& subloop, llvm::Value* begin, llvm::Value* end) {
  constexpr int kRegisters = 8;
  Writer& writer = loop.plan.writer;
  const bool is_vec_mat = subloop.kind == Subloop::Kind::VecMat;
  std::vector<const Mapping*> products;
  std::vector<TileOp> slots;
  for (const TileOp tile_op : subloop.tile_ops) {
    if (tile_op.action == Action::LoadSlot || tile_op.action == Action::StoreSlot) {
      slots.push_back(tile_op);
    } else {
      products.push_back(&loop.mappings.at(tile_op.node));
    }
  }
  const int registers_each = kRegisters / static_cast<int>(products.size());
  const int lanes = std::min<int>(ir::kPanelRows, registers_each * loop.plan.host.lanes);
  if (is_vec_mat) {
    for (const TileOp slot : slots) writer.store(writer.number(0, lanes), loop.slot(slot, begin, end));
  }
  writer.loop(begin, end, writer.integer(lanes), {}, [&](llvm::Value* first, Values none) {
    if (is_vec_mat) {
      Values vectors;
      for (const TileOp slot : slots) vectors.push_back(writer.load(loop.slot(slot, begin, first), lanes));
      vec_mat(products, first, vectors);
    } else {
      const Values sums = mat_vec(products, first, lanes);
      for (std::size_t k = 0; k < sums.size(); ++k) writer.store(sums[k], loop.slot(slots[k], begin, first));
    }
    return none;
  });
}

/// Streaming stores spare reading the lines that they overwrite, but are many times slower unless they fill a line at
/// once. The caller's array may start anywhere, so each tile writes the whole lines that end in it, and carries its
/// last rows over to the next. The two tiles at the ends of a block take ordinary stores.
void emit_stream_out(const LoopScope& loop, const Subloop& subloop, llvm::Value* begin, llvm::Value* end) {
  Writer& writer = loop.plan.writer;
  llvm::Value* to = writer.at(loop.plan.address(subloop.tile_ops.front().node), begin);
  llvm::Value* from = loop.slot(subloop.tile_ops.front(), begin, begin);
  llvm::Value* count = writer.CreateSub(end, begin);
  llvm::Value* position =
      writer.CreateUDiv(writer.CreatePtrToInt(to, writer.getInt64Ty()), writer.integer(sizeof(double)));
  llvm::Value* line_start = writer.CreateNeg(writer.CreateAnd(position, writer.integer(kLineDoubles - 1)));
  llvm::Value* is_first = writer.CreateICmpEQ(begin, loop.begin);
  llvm::Value* at_an_end = writer.CreateOr(is_first, writer.CreateICmpEQ(end, loop.end));
  writer.only_if(at_an_end, {}, [&](Values none) {
    writer.copy_rows(to, from, writer.CreateSelect(is_first, writer.integer(0), line_start), count);
    return none;
  });
  writer.only_if(writer.CreateNot(at_an_end), {}, [&](Values none) {
    const TileOp last = subloop.tile_ops.back();
    llvm::Value* wanted = last.action == Action::Prefetch ? writer.at(loop.plan.address(last.node), end) : nullptr;
    for (int row = 0; row < loop.shape.tile_rows; row += kLineDoubles) {
      if (wanted != nullptr) writer.prefetch(wanted, row, false);
      llvm::Value* at = writer.CreateAdd(line_start, writer.integer(row));
      writer.stream(writer.load(writer.at(from, at), kLineDoubles), writer.at(to, at));
    }
    return none;
  });
  llvm::Value* before = writer.at(from, writer.integer(-kLineDoubles));
  writer.store(writer.load(writer.at(before, count), kLineDoubles), before);
}

/// The loops of the other kinds of subloop.
class SubloopWriter {
 public:
  SubloopWriter(const LoopScope& loop, const Subloop& subloop, llvm::Value* begin, llvm::Value* end)
      : loop_(loop),
        scope_(loop.plan),
        writer_(scope_.writer),
        subloop_(subloop),
        native_lanes_(scope_.host.lanes),
        begin_(begin),
        end_(end),
        tile_ops_(loop, subloop, begin) {}

  Values run() {
    const int wide = native_lanes_ * subloop_.vectors;
    const int tail = tail_lanes(scope_.host);
    if (masks_throughout()) return emit_iterations(begin_, end_, tail, true, tile_ops_.identities(tail));

    const bool in_strips = subloop_.kind == Subloop::Kind::Strips;
    const bool has_tail = subloop_.needs_exact_end || in_strips;
    llvm::Value* whole_end =
        writer_.CreateAnd(has_tail ? end_ : writer_.CreateAdd(end_, writer_.integer(wide - 1)), writer_.integer(-wide));
    Values totals = tile_ops_.identities(native_lanes_ * subloop_.accumulators);
    totals = in_strips ? emit_strips(whole_end, std::move(totals))
                       : emit_iterations(begin_, whole_end, wide, false, std::move(totals));
    totals = tile_ops_.narrowed(std::move(totals), tail);
    if (has_tail) totals = emit_iterations(whole_end, end_, tail, tail > 1, std::move(totals));
    return totals;
  }

 private:
  const Mapping& mapping(NodeId id) const { return loop_.mappings.at(id); }

  /// In a body that waits for memory, a mask in every iteration costs nothing and saves compiling it twice.
  bool masks_throughout() const {
    return scope_.host.masking == Host::Masking::Free && subloop_.kind == Subloop::Kind::Rows &&
           subloop_.vectors == 1 && subloop_.prefetches && subloop_.needs_exact_end;
  }

  Values emit_iterations(llvm::Value* begin, llvm::Value* end, int lanes, bool masked, Values state) {
    const auto body = [&](llvm::Value* first, Values totals) {
      Rows rows{.first = first, .lanes = lanes, .every_iteration = masks_throughout()};
      if (masked) {
        std::vector<std::uint64_t> lane_numbers(lanes);
        std::iota(lane_numbers.begin(), lane_numbers.end(), 0);
        llvm::Value* left = writer_.CreateSub(end, first);
        rows.active = writer_.minimum(left, writer_.integer(lanes));
        rows.mask = writer_.CreateICmpSLT(llvm::ConstantDataVector::get(writer_.getContext(), lane_numbers),
                                          writer_.splat(left, lanes));
      }
      if (subloop_.fetches_next_tile && lanes >= kLineDoubles && !masked) fetch_next_tile(rows);
      tile_ops_.emit(rows, totals);
      return totals;
    };
    // Less than one vector is left, and a loop would take longer to compile.
    if (masked && !masks_throughout() && subloop_.vectors == 1) return writer_.once(begin, end, std::move(state), body);
    return writer_.loop(begin, end, writer_.integer(lanes), std::move(state), body);
  }

  Values emit_strips(llvm::Value* end, Values state) {
    llvm::Value* lengths = scope_.strip_lengths(loop_.stage.size);
    llvm::Type* length_type = writer_.getIntNTy(8 * sizeof(StripLength));
    return writer_.only_if(writer_.CreateICmpSLT(begin_, end), std::move(state), [&](Values counted) {
      counted.insert(counted.begin(), begin_);
      counted = writer_.do_while(end, std::move(counted), [&](Values now) {
        llvm::Value* lanes = writer_.integer(native_lanes_);
        llvm::Value* entry = writer_.CreateInBoundsGEP(length_type, lengths, writer_.CreateUDiv(now.front(), lanes));
        llvm::Value* length = writer_.CreateZExt(writer_.CreateLoad(length_type, entry), writer_.getInt64Ty());
        llvm::Value* strip_end = writer_.minimum(writer_.CreateAdd(now.front(), writer_.CreateMul(length, lanes)), end);
        return emit_strip(strip_end, std::move(now));
      });
      return Values(counted.begin() + 1, counted.end());
    });
  }

  /// The state is the first row and then the totals.
  Values emit_strip(llvm::Value* end, Values state) {
    llvm::Value* first = state.front();
    const std::size_t carried = state.size();
    std::vector<NodeId> scatters;
    std::vector<NodeId> scattered;  // One adjoint often goes through several indices.
    for (const TileOp tile_op : subloop_.tile_ops) {
      if (!is_strip_invariant(scope_.plan, tile_op.node)) continue;
      if (tile_op.action == Action::Compute)
        tile_ops_.value(tile_op.node) = mapping(tile_op.node).gather(first, native_lanes_);
      if (tile_op.action != Action::Reduce) continue;
      scatters.push_back(tile_op.node);
      const NodeId operand = scope_.node(tile_op.node).args[0];
      if (std::ranges::count(scattered, operand) == 0) scattered.push_back(operand);
    }
    state.resize(carried + scattered.size(), writer_.number(0, native_lanes_));
    state = writer_.do_while(end, std::move(state), [&](Values now) {
      tile_ops_.emit({.first = now.front(), .lanes = native_lanes_, .in_strip = true}, std::span(now).subspan(1));
      for (std::size_t k = 0; k < scattered.size(); ++k) {
        now[carried + k] = writer_.CreateFAdd(now[carried + k], tile_ops_.value(scattered[k]));
      }
      now.front() = writer_.CreateNSWAdd(now.front(), writer_.integer(native_lanes_));
      return now;
    });
    for (const NodeId id : scatters) {
      const auto k = std::ranges::find(scattered, scope_.node(id).args[0]) - scattered.begin();
      mapping(id).scatter_add(first, state[carried + k]);
    }
    state.resize(carried);
    state.front() = end;  // The same number, but the next strip need not wait for the count to reach it.
    return state;
  }

  void fetch_next_tile(const Rows& rows) {
    llvm::Value* ahead = writer_.CreateAdd(rows.first, writer_.CreateSub(end_, begin_));
    std::vector<std::size_t> matrices;
    for (const auto [action, id] : loop_.stage.steps) {
      const ir::Node& node = scope_.node(id);
      if (action == ir::Step::Action::Load) {
        llvm::Value* there = writer_.CreateGEP(writer_.getDoubleTy(), scope_.address(id), ahead);
        for (int lane = 0; lane < rows.lanes; lane += kLineDoubles) writer_.prefetch(there, lane, false);
      } else if (action == ir::Step::Action::Compute && node.op == Op::MatVec &&
                 std::ranges::count(matrices, node.args[1]) == 0) {
        matrices.push_back(node.args[1]);
        prefetch_rows(mapping(id), ahead, rows.lanes);
      }
    }
  }

  const LoopScope& loop_;
  PlanScope& scope_;
  Writer& writer_;
  const Subloop& subloop_;
  int native_lanes_;
  llvm::Value* begin_;
  llvm::Value* end_;
  TileOpWriter tile_ops_;
};

}  // namespace

int tail_lanes(const Host& host) { return host.masking == Host::Masking::None ? 1 : host.lanes; }

Values emit_subloop(const LoopScope& loop, const Subloop& subloop, llvm::Value* begin, llvm::Value* end) {
  switch (subloop.kind) {
    case Subloop::Kind::Rows:
    case Subloop::Kind::Strips: return SubloopWriter(loop, subloop, begin, end).run();
    case Subloop::Kind::MatVec:
    case Subloop::Kind::VecMat: emit_panels(loop, subloop, begin, end); break;
    case Subloop::Kind::StreamOut: emit_stream_out(loop, subloop, begin, end); break;
  }
  return {};
}

}  // namespace vecfuse::jit

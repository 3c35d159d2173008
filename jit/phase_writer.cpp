#include "jit/phase_writer.hpp"

#include <algorithm>
#include <numeric>

#include "ir/backend.hpp"
#include "jit/strips.hpp"

namespace vecfuse::jit {
namespace {

using ir::NodeId;
using ir::Op;
using Action = Move::Action;

constexpr int kLineDoubles = ir::Block::kLineDoubles;

bool reduces_to_scalar(const ir::Plan& plan, Move move) {
  return move.action == Action::LogProduct || (move.action == Action::Reduce && plan.program[move.node].is_scalar());
}

/// The rows of one iteration.
struct Rows {
  llvm::Value* first;
  int lanes;
  llvm::Value* active = nullptr;  ///< How many exist, and
  llvm::Value* mask = nullptr;    ///< which; both null if all do.
  bool in_strip = false;
};

class PhaseWriter {
 public:
  PhaseWriter(const LoopScope& loop, const Phase& phase, llvm::Value* begin, llvm::Value* end)
      : loop_(loop),
        scope_(loop.plan),
        writer_(scope_.writer),
        phase_(phase),
        native_lanes_(scope_.host.lanes),
        begin_(begin),
        end_(end),
        slots_(writer_.CreateGEP(writer_.getDoubleTy(), scope_.work, writer_.CreateNeg(begin))) {}

  Values run() {
    if (phase_.kind == Phase::Kind::MatVec || phase_.kind == Phase::Kind::VecMat) {
      emit_panels();
      return {};
    }
    if (phase_.kind == Phase::Kind::StreamOut) {
      emit_stream_out();
      return {};
    }
    prepare();
    const int wide = native_lanes_ * phase_.vectors;
    const int tail = tail_lanes(scope_.host);
    Values totals = identities(tail);
    llvm::Value* whole_end = begin_;
    if (!masks_throughout()) {
      llvm::Value* last = phase_.needs_exact_end ? end_ : writer_.CreateAdd(end_, writer_.integer(wide - 1));
      whole_end = writer_.CreateAnd(last, writer_.integer(-wide));
      totals = identities(native_lanes_ * phase_.accumulators);
      totals = phase_.kind == Phase::Kind::Strips ? emit_strips(std::move(totals))
                                                  : emit_iterations(begin_, whole_end, wide, false, std::move(totals));
      for (std::size_t k = 0; k < totals.size(); ++k) totals[k] = narrow(reductions_[k], totals[k], tail);
    }
    if (phase_.kind == Phase::Kind::Strips) whole_end = writer_.CreateAnd(end_, writer_.integer(-wide));
    if (phase_.needs_exact_end || phase_.kind == Phase::Kind::Strips) {
      totals = emit_iterations(whole_end, end_, tail, tail > 1, std::move(totals));
    }
    for (std::size_t k = 0; k < totals.size(); ++k) {
      if (reductions_[k].action == Action::LogProduct) totals[k] = writer_.evaluate(Op::Log1p, {totals[k]});
    }
    return totals;
  }

 private:
  const Mapping& mapping(NodeId id) const { return loop_.mappings.at(id); }

  /// Everything that the iterations share is computed ahead of them, since no pass will hoist it.
  void prepare() {
    // Parameters and their gradients are many streams in few buffers, at the same offsets in each. Keeping buffers and
    // offsets apart takes far fewer registers than a pointer for each stream. The offsets that would not get a register
    // anyway are read from their table when needed.
    constexpr std::size_t kOffsetRegisters = 10;
    const auto prepare_operands = [this](NodeId id) {
      for (const NodeId operand : scope_.node(id).operands()) {
        if (!scope_.node(operand).is_scalar() || invariants_.contains(operand)) continue;
        invariants_[operand] = writer_.splat(scope_.scalars[operand], native_lanes_);
      }
    };
    for (const Move move : phase_.moves) {
      if (reduces_to_scalar(scope_.plan, move)) reductions_.push_back(move);
      if (move.action == Action::Compute || move.action == Action::Patch) prepare_operands(move.node);
      if (move.action == Action::Patch) prepare_operands(scope_.node(move.node).args[2]);
      if (move.action != Action::Load && move.action != Action::Store) continue;
      const auto [buffer, offset] = scope_.plan.places[move.node];
      if (!buffers_.contains(buffer)) buffers_[buffer] = scope_.buffer(buffer);
      if (!offsets_.contains(offset) && offsets_.size() < kOffsetRegisters) offsets_[offset] = scope_.size(offset);
    }
  }

  /// In a body that waits for memory, a mask in every iteration costs nothing and saves compiling it twice.
  bool masks_throughout() const {
    return scope_.host.masking == Host::Masking::Free && phase_.kind == Phase::Kind::Rows && phase_.vectors == 1 &&
           phase_.prefetches && phase_.needs_exact_end;
  }

  // The loops.

  /// A product with a matrix keeps a panel's rows in registers while it walks the columns.
  void emit_panels() {
    constexpr int kRegisters = 8;
    const int lanes = std::min<int>(ir::kPanelRows, kRegisters * native_lanes_);
    const Move first_move = phase_.moves.front();
    const Move last_move = phase_.moves.back();
    if (phase_.kind == Phase::Kind::VecMat) writer_.store(writer_.number(0, lanes), slot(first_move, end_));
    writer_.loop(begin_, end_, writer_.integer(lanes), {}, [&](llvm::Value* first, Values none) {
      if (phase_.kind == Phase::Kind::VecMat) {
        mapping(last_move.node).vec_mat(first, writer_.load(slot(first_move, first), lanes));
      } else {
        writer_.store(mapping(first_move.node).mat_vec(first, lanes), slot(last_move, first));
      }
      return none;
    });
  }

  /// Streaming stores spare reading the lines that they overwrite, but are many times slower unless they fill a line at
  /// once. The caller's array may start anywhere, so each tile writes the whole lines that end in it, and carries its
  /// last rows over to the next. The two tiles at the ends of a block take ordinary stores.
  void emit_stream_out() {
    const Move take = phase_.moves.front();
    llvm::Value* to = writer_.at(scope_.address(take.node), begin_);
    llvm::Value* from = slot(take, begin_);
    llvm::Value* count = writer_.CreateSub(end_, begin_);
    llvm::Value* position =
        writer_.CreateUDiv(writer_.CreatePtrToInt(to, writer_.getInt64Ty()), writer_.integer(sizeof(double)));
    llvm::Value* line_start = writer_.CreateNeg(writer_.CreateAnd(position, writer_.integer(kLineDoubles - 1)));
    llvm::Value* is_first = writer_.CreateICmpEQ(begin_, loop_.begin);
    llvm::Value* at_an_end = writer_.CreateOr(is_first, writer_.CreateICmpEQ(end_, loop_.end));
    writer_.only_if(at_an_end, {}, [&](Values none) {
      writer_.copy_rows(to, from, writer_.CreateSelect(is_first, writer_.integer(0), line_start), count);
      return none;
    });
    writer_.only_if(writer_.CreateNot(at_an_end), {}, [&](Values none) {
      const Move last = phase_.moves.back();
      llvm::Value* wanted = last.action == Action::Prefetch ? writer_.at(scope_.address(last.node), end_) : nullptr;
      writer_.loop(writer_.integer(0), count, writer_.integer(ir::kPanelRows), {},
                   [&](llvm::Value* first, Values same) {
                     for (int row = 0; row < ir::kPanelRows; row += kLineDoubles) {
                       if (wanted != nullptr)
                         writer_.prefetch(writer_.CreateGEP(writer_.getDoubleTy(), wanted, first), row, false);
                       llvm::Value* at = writer_.CreateAdd(writer_.CreateAdd(first, line_start), writer_.integer(row));
                       writer_.stream(writer_.load(writer_.at(from, at), kLineDoubles), writer_.at(to, at));
                     }
                     return same;
                   });
      return none;
    });
    llvm::Value* before = writer_.at(from, writer_.integer(-kLineDoubles));
    writer_.store(writer_.load(writer_.at(before, count), kLineDoubles), before);
  }

  Values emit_iterations(llvm::Value* begin, llvm::Value* end, int lanes, bool masked, Values state) {
    return writer_.loop(begin, end, writer_.integer(lanes), std::move(state), [&](llvm::Value* first, Values totals) {
      Rows rows{first, lanes};
      if (masked) {
        std::vector<std::uint64_t> lane_numbers(lanes);
        std::iota(lane_numbers.begin(), lane_numbers.end(), 0);
        llvm::Value* left = writer_.CreateSub(end, first);
        rows.active = writer_.minimum(left, writer_.integer(lanes));
        rows.mask = writer_.CreateICmpSLT(llvm::ConstantDataVector::get(writer_.getContext(), lane_numbers),
                                          writer_.splat(left, lanes));
      }
      if (phase_.fetches_next_tile && lanes >= kLineDoubles && !masked) fetch_next_tile(rows);
      emit_moves(rows, totals);
      return totals;
    });
  }

  /// All the whole vectors.
  Values emit_strips(Values state) {
    llvm::Value* end = writer_.CreateAnd(end_, writer_.integer(-native_lanes_));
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
    for (const Move move : phase_.moves) {
      if (!is_steady(scope_.plan, move.node)) continue;
      if (move.action == Action::Compute) values_[move.node] = mapping(move.node).gather(first, native_lanes_);
      if (move.action != Action::Reduce) continue;
      scatters.push_back(move.node);
      const NodeId operand = scope_.node(move.node).args[0];
      if (std::ranges::count(scattered, operand) == 0) scattered.push_back(operand);
    }
    state.resize(carried + scattered.size(), writer_.number(0, native_lanes_));
    state = writer_.do_while(end, std::move(state), [&](Values now) {
      emit_moves({.first = now.front(), .lanes = native_lanes_, .in_strip = true}, std::span(now).subspan(1));
      for (std::size_t k = 0; k < scattered.size(); ++k) {
        now[carried + k] = writer_.CreateFAdd(now[carried + k], values_[scattered[k]]);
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

  // One iteration.

  void emit_moves(const Rows& rows, std::span<llvm::Value*> totals) {
    auto total = totals.begin();
    for (const Move move : phase_.moves) {
      const NodeId id = move.node;
      writer_.end_block_if_long();
      const bool maps = move.action == Action::Compute || move.action == Action::Reduce;
      if (rows.in_strip && maps && is_steady(scope_.plan, id)) continue;
      switch (move.action) {
        case Action::Load: values_[id] = writer_.load(stream(move, rows), rows.lanes, rows.mask); break;
        case Action::Reload:
          if (rows.mask == nullptr) values_[id] = writer_.load_again(address(id, rows), rows.lanes);
          break;
        case Action::Store: writer_.store(values_[id], stream(move, rows), rows.mask); break;
        case Action::Prefetch: break;
        case Action::Take: values_[id] = writer_.load(slot(move, rows.first), rows.lanes); break;
        case Action::Leave: writer_.store(values_[id], slot(move, rows.first)); break;
        case Action::Compute: values_[id] = compute(id, rows); break;
        case Action::Patch: values_[id] = patch(id, rows); break;
        case Action::Reduce:
        case Action::LogProduct:
          if (scope_.node(id).is_scalar()) {
            *total = masked(rows, accumulate(move, *total, rows), *total);
            ++total;
          } else {
            mapping(id).scatter_add(rows.first, masked(rows, operand(id, 0, rows), writer_.number(0, rows.lanes)));
          }
          break;
      }
    }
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
        mapping(id).prefetch_rows(ahead, rows.lanes);
      }
    }
  }

  llvm::Value* slot(Move move, llvm::Value* row) {
    llvm::Type* type = writer_.getDoubleTy();
    return writer_.CreateConstGEP1_64(type, writer_.CreateGEP(type, slots_, row), loop_.shape.slot_offset(move.slot));
  }

  llvm::Value* address(NodeId id, const Rows& rows) {
    const auto [buffer, offset] = scope_.plan.places[id];
    return writer_.at(writer_.at(buffers_[buffer], rows.first),
                      offsets_.contains(offset) ? offsets_[offset] : scope_.size(offset));
  }

  llvm::Value* stream(Move move, const Rows& rows) {
    llvm::Value* here = address(move.node, rows);
    // For loads it pays only if done once a line.
    const bool writes = move.action == Action::Store;
    if (phase_.prefetches && (rows.mask == nullptr || masks_throughout()) &&
        rows.lanes >= (writes ? 2 : kLineDoubles)) {
      for (int lane = 0; lane < rows.lanes; lane += kLineDoubles)
        writer_.prefetch(here, lane + (writes ? 2 : 3) * kLineDoubles, writes);
    }
    return here;
  }

  llvm::Value* operand(NodeId id, std::size_t k, const Rows& rows) {
    const ir::Node& node = scope_.node(id);
    if (k >= node.operands().size()) return nullptr;
    const NodeId operand = node.args[k];
    if (!scope_.node(operand).is_scalar()) return values_[operand];
    return rows.lanes == 1 ? scope_.scalars[operand] : writer_.repeated(invariants_[operand], rows.lanes);
  }

  /// `value` in the lanes whose rows exist.
  llvm::Value* masked(const Rows& rows, llvm::Value* value, llvm::Value* otherwise) {
    return rows.mask != nullptr ? writer_.CreateSelect(rows.mask, value, otherwise) : value;
  }

  llvm::Value* compute(NodeId id, const Rows& rows) {
    switch (const Op op = scope_.node(id).op) {
      case Op::Broadcast: return operand(id, 0, rows);
      case Op::Gather: return mapping(id).gather(rows.first, rows.lanes);
      default:
        return writer_.evaluate(op, {operand(id, 0, rows), operand(id, 1, rows), operand(id, 2, rows)}, rows.active);
    }
  }

  llvm::Value* patch(NodeId id, const Rows& rows) {
    llvm::Value* usual = operand(id, 1, rows);
    llvm::Value* is_usual = writer_.is_true(operand(id, 0, rows));
    llvm::Value* wanted = writer_.CreateNot(is_usual);
    if (rows.mask != nullptr) wanted = writer_.CreateAnd(wanted, rows.mask);
    return writer_.if_any(
        wanted, usual, [&] { return writer_.CreateSelect(is_usual, usual, compute(scope_.node(id).args[2], rows)); });
  }

  // Reductions to a scalar. A running product is kept less 1, so that it is as accurate as a sum of small terms.

  Values identities(int lanes) {
    Values values;
    for (const Move move : reductions_) values.push_back(writer_.number(identity(scope_.node(move.node)), lanes));
    return values;
  }

  llvm::Value* join(Move reduction, llvm::Value* total, llvm::Value* term) {
    if (reduction.action == Action::Reduce)
      return writer_.evaluate(join_op(scope_.node(reduction.node)), {total, term});
    llvm::Value* factor = writer_.CreateFAdd(term, writer_.number(1, Writer::lanes_of(term)));
    return writer_.evaluate(Op::MulAdd, {total, factor, term});
  }

  llvm::Value* narrow(Move reduction, llvm::Value* vector, int lanes) {
    return writer_.narrow(vector, lanes, [&](llvm::Value* a, llvm::Value* b) { return join(reduction, a, b); });
  }

  llvm::Value* accumulate(Move move, llvm::Value* total, const Rows& rows) {
    const NodeId id = move.action == Action::LogProduct ? scope_.node(move.node).args[0] : move.node;
    const int lanes = Writer::lanes_of(total);
    for (int first = 0; first < rows.lanes; first += lanes) {
      const auto part = [&](std::size_t k) { return writer_.lanes_from(operand(id, k, rows), first, lanes); };
      total = scope_.node(id).op == Op::Dot ? writer_.evaluate(Op::MulAdd, {part(0), part(1), total})
                                            : join(move, total, part(0));
    }
    return total;
  }

  const LoopScope& loop_;
  PlanScope& scope_;
  Writer& writer_;
  const Phase& phase_;
  int native_lanes_;
  llvm::Value* begin_;
  llvm::Value* end_;
  llvm::Value* slots_;  ///< Where row 0 of the first slot would be.
  std::vector<Move> reductions_;
  std::unordered_map<ir::BufferId, llvm::Value*> buffers_;
  std::unordered_map<ir::SizeId, llvm::Value*> offsets_;
  std::unordered_map<NodeId, llvm::Value*> invariants_;  ///< As one vector.
  std::unordered_map<NodeId, llvm::Value*> values_;      ///< In the iteration being written.
};

}  // namespace

Op join_op(const ir::Node& reduction) { return reduction.op == Op::Maximum ? Op::Max : Op::Add; }

double identity(const ir::Node& reduction) { return reduction.op == Op::Maximum ? -ir::elementary::kInfinity : 0; }

std::vector<NodeId> reductions_of(const ir::Plan& plan, const Phase& phase) {
  std::vector<NodeId> nodes;
  for (const Move move : phase.moves) {
    if (reduces_to_scalar(plan, move)) nodes.push_back(move.node);
  }
  return nodes;
}

int tail_lanes(const Host& host) { return host.masking == Host::Masking::None ? 1 : host.lanes; }

Values emit_phase(const LoopScope& loop, const Phase& phase, llvm::Value* begin, llvm::Value* end) {
  return PhaseWriter(loop, phase, begin, end).run();
}

}  // namespace vecfuse::jit

#include "jit/codegen/tile_op_writer.hpp"

#include <algorithm>

#include "jit/codegen/interleaved.hpp"

namespace vecfuse::jit {
namespace {

using Action = TileOp::Action;

/// Whether the node is always 1 or 0: a comparison, or an `and` or an `or` of a few.
bool is_condition(const ir::Program& program, NodeId id, int depth = 0) {
  constexpr int kMaxDepth = 4;
  const ir::Node& node = program[id];
  if (node.op == Op::Constant) return node.constant() == 1 || node.payload == 0;
  if (node.op != Op::Select) return ir::has_trait(node.op, ir::kCompares);
  return depth < kMaxDepth && is_condition(program, node.args[1], depth + 1) &&
         is_condition(program, node.args[2], depth + 1);
}

/// Writer::is_true sees through this, so the numbers are made only if something computes with them.
llvm::Value* as_numbers(Writer& writer, llvm::Value* mask) {
  const int lanes = Writer::lanes_of(mask);
  return writer.CreateSelect(mask, writer.number(1, lanes), writer.number(0, lanes));
}

/// A condition waits in its slot as a mask, which spares a comparison each time that it is used. Products with a
/// matrix and streamed stores take their slots as they are.
bool waits_as_mask(const LoopScope& loop, NodeId id) {
  return is_condition(loop.plan.plan.program, id) && !loop.shape.taken_as_they_are.contains(id);
}

/// All 64 bits of each lane set, or none.
llvm::Value* widened(Writer& writer, llvm::Value* mask) {
  return writer.CreateSExt(mask, mask->getType()->getWithNewType(writer.getInt64Ty()));
}

llvm::Value* mask_to_slot(Writer& writer, llvm::Value* condition) {
  return writer.CreateBitCast(widened(writer, writer.is_true(condition)), condition->getType());
}

llvm::Value* mask_from_slot(Writer& writer, llvm::Value* stored) {
  llvm::Type* bits = stored->getType()->getWithNewType(writer.getInt64Ty());
  return as_numbers(writer, writer.CreateIsNeg(writer.CreateBitCast(stored, bits)));
}

}  // namespace

llvm::Value* LoopScope::slot(TileOp tile_op, llvm::Value* tile, llvm::Value* row) const {
  Writer& writer = plan.writer;
  llvm::Value* offset =
      writer.CreateAdd(writer.CreateSub(row, tile), plan.parameter(Parameter::Slot, shape.slot_offset(tile_op.slot)));
  return writer.CreateGEP(writer.getDoubleTy(), slots, offset);
}

Values LoopScope::identities(const std::vector<NodeId>& reductions, int lanes) const {
  Values values;
  for (const NodeId id : reductions) values.push_back(plan.writer.number(ir::identity(plan.node(id).op), lanes));
  return values;
}

std::vector<NodeId> reductions_of(const ir::Plan& plan, const Subloop& subloop) {
  std::vector<NodeId> nodes;
  for (const TileOp tile_op : subloop.tile_ops) {
    if (tile_op.action == Action::Reduce && plan.program[tile_op.node].is_scalar()) nodes.push_back(tile_op.node);
  }
  return nodes;
}

/// Everything that the iterations share is computed ahead of them, since no pass will hoist it.
TileOpWriter::TileOpWriter(const LoopScope& loop, const Subloop& subloop, llvm::Value* tile)
    : loop_(loop),
      scope_(loop.plan),
      writer_(scope_.writer),
      subloop_(subloop),
      first_slot_(loop.slot({}, tile, writer_.integer(0))),
      reductions_(reductions_of(scope_.plan, subloop)) {
  // Parameters and their gradients are many streams in few buffers, at the same offsets in each. Keeping buffers and
  // offsets apart takes far fewer registers than a pointer for each stream. The offsets that would not get a register
  // anyway are read from their table when needed.
  constexpr std::size_t kOffsetRegisters = 10;
  const auto prepare_operands = [this](NodeId id) {
    for (const NodeId operand : scope_.node(id).operands()) {
      if (!scope_.node(operand).is_scalar() || invariants_.contains(operand)) continue;
      invariants_[operand] = writer_.splat(scope_.scalars[operand], scope_.host.lanes);
    }
  };
  for (const TileOp tile_op : subloop_.tile_ops) {
    if (tile_op.action == Action::Compute) {
      prepare_operands(tile_op.node);
      if (scope_.node(tile_op.node).op == Op::SelectOrCall) prepare_operands(scope_.node(tile_op.node).args[2]);
    }
    if (tile_op.action != Action::Load && tile_op.action != Action::Store) continue;
    const auto [buffer, offset] = scope_.plan.places[tile_op.node];
    if (!buffers_.contains(buffer)) buffers_[buffer] = scope_.buffer(buffer);
    if (!offsets_.contains(offset) && offsets_.size() < kOffsetRegisters) offsets_[offset] = scope_.size(offset);
  }
}

void TileOpWriter::emit(const Rows& rows, std::span<llvm::Value*> totals) {
  auto total = totals.begin();
  for (const TileOp tile_op : subloop_.tile_ops) {
    const NodeId id = tile_op.node;
    writer_.end_block_if_long();
    const bool maps = tile_op.action == Action::Compute || tile_op.action == Action::Reduce;
    if (rows.in_strip && maps && is_strip_invariant(scope_.plan, id)) continue;
    switch (tile_op.action) {
      case Action::Load: values_[id] = writer_.load(stream(tile_op, rows), rows.lanes, rows.mask); break;
      case Action::Reload:
        if (rows.mask == nullptr) values_[id] = writer_.load_again(address(id, rows), rows.lanes);
        break;
      case Action::Store: writer_.store(values_[id], stream(tile_op, rows), rows.mask); break;
      case Action::Prefetch: break;
      case Action::LoadSlot:
        values_[id] = writer_.load(slot(tile_op, rows), rows.lanes);
        if (waits_as_mask(loop_, id)) values_[id] = mask_from_slot(writer_, values_[id]);
        break;
      case Action::StoreSlot:
        writer_.store(waits_as_mask(loop_, id) ? mask_to_slot(writer_, values_[id]) : values_[id], slot(tile_op, rows));
        break;
      case Action::Compute: values_[id] = compute(id, rows); break;
      case Action::Reduce:
        if (scope_.node(id).is_scalar()) {
          *total = masked(rows, accumulate(id, *total, rows), *total);
          ++total;
        } else {
          mapping(id).scatter_add(rows.first, masked(rows, operand(id, 0, rows), writer_.number(0, rows.lanes)),
                                  rows.mask == nullptr);
        }
        break;
    }
  }
}

llvm::Value* TileOpWriter::slot(TileOp tile_op, const Rows& rows) {
  llvm::Type* type = writer_.getDoubleTy();
  const std::int64_t further = loop_.shape.slot_offset(tile_op.slot) - loop_.shape.slot_offset(0);
  return writer_.CreateGEP(type, writer_.CreateGEP(type, first_slot_, rows.first),
                           scope_.parameter(Parameter::Slot, further));
}

llvm::Value* TileOpWriter::address(NodeId id, const Rows& rows) {
  const auto [buffer, offset] = scope_.plan.places[id];
  return writer_.at(writer_.at(buffers_[buffer], rows.first),
                    offsets_.contains(offset) ? offsets_[offset] : scope_.size(offset));
}

llvm::Value* TileOpWriter::stream(TileOp tile_op, const Rows& rows) {
  llvm::Value* here = address(tile_op.node, rows);
  // For loads it pays only if done once a line.
  const bool writes = tile_op.action == Action::Store;
  if (subloop_.prefetches && (rows.mask == nullptr || rows.every_iteration) &&
      rows.lanes >= (writes ? 2 : kLineDoubles)) {
    for (int lane = 0; lane < rows.lanes; lane += kLineDoubles)
      writer_.prefetch(here, lane + (writes ? 2 : 3) * kLineDoubles, writes);
  }
  return here;
}

llvm::Value* TileOpWriter::operand(NodeId id, std::size_t k, const Rows& rows) {
  const ir::Node& node = scope_.node(id);
  if (k >= node.operands().size()) return nullptr;
  const NodeId operand = node.args[k];
  if (!scope_.node(operand).is_scalar()) return values_[operand];
  return rows.lanes == 1 ? scope_.scalars[operand] : writer_.repeated(invariants_[operand], rows.lanes);
}

/// `value` in the lanes whose rows exist.
llvm::Value* TileOpWriter::masked(const Rows& rows, llvm::Value* value, llvm::Value* otherwise) {
  return rows.mask != nullptr ? writer_.CreateSelect(rows.mask, value, otherwise) : value;
}

/// `and` and `or` are selects of `b != 0`, but take one instruction on masks. Null for any other node.
llvm::Value* TileOpWriter::combined_mask(NodeId id, const Rows& rows) {
  const ir::Node& node = scope_.node(id);
  const auto holds = [&](std::size_t k) { return writer_.is_true(operand(id, k, rows)); };
  const auto is = [&](std::size_t k, double number) {
    return scope_.node(node.args[k]).op == Op::Constant && scope_.node(node.args[k]).constant() == number;
  };
  if (node.op == Op::NotEqual && is(1, 0)) return holds(0);
  if (node.op != Op::Select || !is_condition(scope_.plan.program, id)) return nullptr;
  const auto combined = [&](llvm::Instruction::BinaryOps how, std::size_t k) {
    llvm::Value* first = holds(0);
    if (scope_.host.has_avx512) return writer_.CreateBinOp(how, first, holds(k));
    // Left to itself, LLVM would pack the masks of several vectors into one, and unpack them again.
    first = widened(writer_, first);
    return writer_.CreateIsNeg(writer_.CreateBinOp(how, first, widened(writer_, holds(k))));
  };
  if (is(2, 0)) return combined(llvm::Instruction::And, 1);
  return is(1, 1) ? combined(llvm::Instruction::Or, 2) : nullptr;
}

llvm::Value* TileOpWriter::compute(NodeId id, const Rows& rows) {
  const ir::Node& node = scope_.node(id);
  if (llvm::Value* mask = combined_mask(id, rows)) return as_numbers(writer_, mask);
  // Work whose last bit matters must come out the same in every kind of subloop.
  if (subloop_.vectors > 1 && has_few_registers(scope_.host) && scope_.host.has_fma &&
      node.exactness < ir::Exactness::Rounding) {
    if (llvm::Value* result = evaluate_interleaved(writer_, node.op, operand(id, 0, rows))) return result;
  }
  switch (const Op op = node.op) {
    case Op::Broadcast: return operand(id, 0, rows);
    case Op::SelectOrCall: return select_or_call(id, rows);
    case Op::Gather: return mapping(id).gather(rows.first, rows.lanes, rows.mask == nullptr);
    default:
      return writer_.evaluate(op, {operand(id, 0, rows), operand(id, 1, rows), operand(id, 2, rows)}, rows.active);
  }
}

llvm::Value* TileOpWriter::select_or_call(NodeId id, const Rows& rows) {
  llvm::Value* usual = operand(id, 1, rows);
  llvm::Value* is_usual = writer_.is_true(operand(id, 0, rows));
  llvm::Value* wanted = writer_.CreateNot(is_usual);
  if (rows.mask != nullptr) wanted = writer_.CreateAnd(wanted, rows.mask);
  return writer_.if_any(wanted, usual,
                        [&] { return writer_.CreateSelect(is_usual, usual, compute(scope_.node(id).args[2], rows)); });
}

// Reductions to a scalar. A running product is kept less 1, so that it is as accurate as a sum of small terms.

llvm::Value* LoopScope::join(NodeId reduction, llvm::Value* total, llvm::Value* term) const {
  Writer& writer = plan.writer;
  const Op op = plan.node(reduction).op;
  if (op != Op::LogProduct) return writer.evaluate(ir::join_op(op), {total, term});
  llvm::Value* factor = writer.CreateFAdd(term, writer.number(1, Writer::lanes_of(term)));
  return writer.evaluate(Op::MulAdd, {total, factor, term});
}

Values TileOpWriter::narrowed(Values totals, int lanes) {
  for (std::size_t k = 0; k < totals.size(); ++k) {
    totals[k] = writer_.narrow(totals[k], lanes,
                               [&](llvm::Value* a, llvm::Value* b) { return loop_.join(reductions_[k], a, b); });
  }
  return totals;
}

llvm::Value* TileOpWriter::accumulate(NodeId id, llvm::Value* total, const Rows& rows) {
  const int lanes = Writer::lanes_of(total);
  for (int first = 0; first < rows.lanes; first += lanes) {
    const auto part = [&](std::size_t k) { return writer_.lanes_from(operand(id, k, rows), first, lanes); };
    total = scope_.node(id).op == Op::Dot ? writer_.evaluate(Op::MulAdd, {part(0), part(1), total})
                                          : loop_.join(id, total, part(0));
  }
  return total;
}

}  // namespace vecfuse::jit

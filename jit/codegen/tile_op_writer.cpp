#include "jit/codegen/tile_op_writer.hpp"

#include <stdexcept>

namespace vecfuse::jit {

using Action = TileOp::Action;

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
      case Action::LoadSlot: values_[id] = writer_.load(slot(tile_op, rows), rows.lanes); break;
      case Action::StoreSlot: writer_.store(values_[id], slot(tile_op, rows)); break;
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

llvm::Value* TileOpWriter::compute(NodeId id, const Rows& rows) {
  switch (const Op op = scope_.node(id).op) {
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

llvm::Value* TileOpWriter::join(NodeId reduction, llvm::Value* total, llvm::Value* term) {
  const Op op = scope_.node(reduction).op;
  if (op != Op::LogProduct) return writer_.evaluate(ir::join_op(op), {total, term});
  if (loop_.shape.tile_rows == 0 || loop_.shape.tile_rows > LoopShape::kMostFactors)
    throw std::logic_error("a running product could overflow within a tile");
  llvm::Value* factor = writer_.CreateFAdd(term, writer_.number(1, Writer::lanes_of(term)));
  return writer_.evaluate(Op::MulAdd, {total, factor, term});
}

Values TileOpWriter::narrowed(Values totals, int lanes) {
  for (std::size_t k = 0; k < totals.size(); ++k) {
    totals[k] =
        writer_.narrow(totals[k], lanes, [&](llvm::Value* a, llvm::Value* b) { return join(reductions_[k], a, b); });
  }
  return totals;
}

Values TileOpWriter::finished(Values totals) {
  for (std::size_t k = 0; k < totals.size(); ++k) {
    if (scope_.node(reductions_[k]).op == Op::LogProduct) totals[k] = writer_.evaluate(Op::Log1p, {totals[k]});
  }
  return totals;
}

llvm::Value* TileOpWriter::accumulate(NodeId id, llvm::Value* total, const Rows& rows) {
  const int lanes = Writer::lanes_of(total);
  for (int first = 0; first < rows.lanes; first += lanes) {
    const auto part = [&](std::size_t k) { return writer_.lanes_from(operand(id, k, rows), first, lanes); };
    total = scope_.node(id).op == Op::Dot ? writer_.evaluate(Op::MulAdd, {part(0), part(1), total})
                                          : join(id, total, part(0));
  }
  return total;
}

}  // namespace vecfuse::jit

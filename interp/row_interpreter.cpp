#include "interp/row_interpreter.hpp"

#include <algorithm>
#include <unordered_set>

#include "ir/math/scalar.hpp"

namespace vecfuse::interp {
namespace {

using ir::Op;
using Action = ir::Step::Action;

constexpr std::size_t kResult = 3;

double multiply(bool guarded, double a, double b) {
  return guarded ? ir::evaluate_scalar(Op::GuardedMul, a, b) : a * b;
}

}  // namespace

RowInterpreter::RowInterpreter(Machine& machine, const ir::Stage& stage) : rows_(machine.size(stage.size)) {
  std::unordered_set<ir::NodeId> in_registers;
  const auto use = [&](std::size_t operand, ir::NodeId id, bool in_memory) {
    if (in_memory) relocations_.push_back({instructions_.size() - 1, operand, machine.place(id)});
    instructions_.back().operands[operand] = {machine.register_of(id).get(), in_memory ? -1 : 0};
  };
  for (const auto [action, id] : stage.steps) {
    const ir::Node& node = machine.node(id);
    if (action == Action::Store) {  // It follows the step that computes the value.
      in_registers.erase(id);
      use(kResult, id, true);
    } else if (action == Action::Load) {
      if (!node.is_scalar()) continue;
      instructions_.push_back({Op::Copy, false, {}, 0});
      use(0, id, true);
      use(kResult, id, false);
    } else if (!Machine::is_preset(node)) {
      instructions_.push_back({node.op, node.guarded(), {}, machine.extent(node)});
      for (std::size_t k = 0; k < node.operands().size(); ++k) {
        use(k, node.args[k], !machine.node(node.args[k]).is_scalar() && !in_registers.contains(node.args[k]));
      }
      use(kResult, id, action == Action::Reduce && !node.is_scalar());
      if (action == Action::Compute) in_registers.insert(id);
      if (action == Action::Reduce && node.is_scalar()) totals_.push_back({machine.register_of(id).get(), node.op, 0});
    }
  }
}

template <Op op>
[[gnu::always_inline]] inline void RowInterpreter::execute(const Instruction& instruction, std::int64_t row) {
  const auto& [first, second, third, result] = instruction.operands;
  const auto operand = [&](std::size_t k) { return k < ir::info(op).arity ? instruction.operands[k][row] : 0; };
  const double* map = second.start;
  const auto index = [&] { return reinterpret_cast<const ir::BoundIndex*>(map)[row]; };
  const auto entry = [&](std::int64_t column) { return map[ir::matrix_offset(row, column, instruction.extent)]; };
  if constexpr (ir::is_primitive(op)) {
    result[row] = ir::evaluate_scalar(op, operand(0), operand(1), operand(2));
  } else if constexpr (op == Op::Broadcast) {
    result[row] = operand(0);
  } else if constexpr (op == Op::Sum || op == Op::Maximum) {
    *result.start = ir::evaluate_scalar(ir::join_op(op), *result.start, operand(0));
  } else if constexpr (op == Op::Dot) {
    *result.start += operand(0) * operand(1);
  } else if constexpr (op == Op::Gather) {
    result[row] = first.start[index()];
  } else if constexpr (op == Op::ScatterAdd) {
    result.start[index()] += operand(0);
  } else if constexpr (op == Op::MatVec) {
    double total = 0;
    for (std::int64_t k = 0; k < instruction.extent; ++k)
      total += multiply(instruction.guarded, entry(k), first.start[k]);
    result[row] = total;
  } else if constexpr (op == Op::VecMat) {
    const double factor = operand(0);
    for (std::int64_t k = 0; k < instruction.extent; ++k)
      result.start[k] += multiply(instruction.guarded, entry(k), factor);
  } else if constexpr (op != Op::LogProduct) {  // No interpreter's target asks for that.
    static_assert(ir::category(op) != ir::Category::Row && ir::category(op) != ir::Category::Reduction);
  }
}

void RowInterpreter::run_rows(std::int64_t begin, std::int64_t end) const {
  const std::span<const Instruction> body = instructions_;
  for (std::int64_t row = begin; row < end; ++row) {
    for (const Instruction& instruction : body) {
      switch (instruction.op) {
#define VECFUSE_CASE(op, ...) \
  case Op::op: execute<Op::op>(instruction, row); break;
        VECFUSE_OPS(VECFUSE_CASE)
#undef VECFUSE_CASE
        default: __builtin_unreachable();
      }
    }
  }
}

void RowInterpreter::run() {
  for (const auto& [position, operand, address] : relocations_) {
    Instruction& instruction = instructions_[position];
    instruction.operands[operand].start = address.get();
    if (operand == kResult && ir::category(instruction.op) == ir::Category::Reduction) {
      std::fill_n(address.get(), instruction.extent, 0.0);
    }
  }
  for (Total& total : totals_) total.so_far = ir::identity(total.op);
  const std::int64_t block = ir::block_rows(rows_);
  for (std::int64_t begin = 0; begin < rows_; begin += block) {
    for (const Total& total : totals_) *total.partial = ir::identity(total.op);
    run_rows(begin, std::min(rows_, begin + block));
    for (Total& total : totals_)
      total.so_far = ir::evaluate_scalar(ir::join_op(total.op), total.so_far, *total.partial);
  }
  for (const Total& total : totals_) *total.partial = total.so_far;
}

}  // namespace vecfuse::interp

#include "interp/row_interpreter.hpp"

#include <algorithm>

#include "ir/scalar.hpp"

namespace vecfuse::interp {
namespace {

using ir::Op;
using Action = ir::Step::Action;

constexpr std::uint8_t code_of(Op op) { return static_cast<std::uint8_t>(op); }
constexpr std::uint8_t kLoad = ir::kOps.size();
constexpr std::uint8_t kStore = kLoad + 1;

double identity(bool is_maximum) { return is_maximum ? -ir::elementary::kInfinity : 0; }
double multiply(bool guarded, double a, double b) { return guarded ? ir::evaluate_scalar(Op::GuardedMul, a, b) : a * b; }

}  // namespace

RowInterpreter::RowInterpreter(Machine& machine, const ir::Stage& stage)
    : registers_(machine.registers()), rows_(machine.size(stage.size)) {
  for (const ir::Step step : stage.steps) {
    if (machine.is_preset(step)) continue;
    const ir::Node& node = machine.node(step.node);
    Instruction instruction{code_of(node.op), node.guarded(), step.node, node.args, nullptr, nullptr, 0};
    const auto uses_place_of = [&](ir::NodeId id) { relocations_.push_back({instructions_.size(), machine.place(id)}); };
    if (step.action == Action::Load || step.action == Action::Store) {
      instruction.code = step.action == Action::Load ? kLoad : kStore;
      uses_place_of(step.node);
    } else if (step.action == Action::Reduce && node.is_scalar()) {
      totals_.push_back({step.node, node.op == Op::Maximum, 0});
    } else if (!ir::is_elementwise(node.op) && node.op != Op::Broadcast) {
      uses_place_of(step.action == Action::Reduce ? step.node : node.args[0]);
      instruction.map = machine.place(node.args[1]).get();
      instruction.extent = machine.extent(node);
    }
    instructions_.push_back(instruction);
  }
}

template <Op op>
[[gnu::always_inline]] inline void RowInterpreter::execute(const Instruction& instruction, double* registers,
                                                           std::int64_t row) {
  const auto operand = [&](std::size_t k) { return k < ir::info(op).arity ? registers[instruction.args[k]] : 0; };
  const auto index = [&] { return reinterpret_cast<const ir::BoundIndex*>(instruction.map)[row]; };
  const auto entry = [&](std::int64_t column) { return instruction.map[ir::matrix_offset(row, column, instruction.extent)]; };
  double& result = registers[instruction.result];
  if constexpr (ir::is_primitive(op)) {
    result = ir::evaluate_scalar(op, operand(0), operand(1), operand(2));
  } else if constexpr (op == Op::Broadcast) {
    result = operand(0);
  } else if constexpr (op == Op::Sum) {
    result += operand(0);
  } else if constexpr (op == Op::Dot) {
    result += operand(0) * operand(1);
  } else if constexpr (op == Op::Maximum) {
    result = ir::evaluate_scalar(Op::Max, result, operand(0));
  } else if constexpr (op == Op::Gather) {
    result = instruction.memory[index()];
  } else if constexpr (op == Op::ScatterAdd) {
    instruction.memory[index()] += operand(0);
  } else if constexpr (op == Op::MatVec) {
    double total = 0;
    for (std::int64_t k = 0; k < instruction.extent; ++k) total += multiply(instruction.guarded, entry(k), instruction.memory[k]);
    result = total;
  } else if constexpr (op == Op::VecMat) {
    const double factor = operand(0);
    for (std::int64_t k = 0; k < instruction.extent; ++k) instruction.memory[k] += multiply(instruction.guarded, entry(k), factor);
  } else {
    static_assert(ir::category(op) != ir::Category::Row && ir::category(op) != ir::Category::Reduction);
  }
}

void RowInterpreter::run_rows(std::int64_t begin, std::int64_t end) {
  double* const registers = registers_;
  const std::span<const Instruction> body = instructions_;
  for (std::int64_t row = begin; row < end; ++row) {
    for (const Instruction& instruction : body) {
      switch (instruction.code) {
        case kLoad: registers[instruction.result] = instruction.memory[row]; break;
        case kStore: instruction.memory[row] = registers[instruction.result]; break;
#define VECFUSE_CASE(op, name, arity, category) \
  case code_of(Op::op): execute<Op::op>(instruction, registers, row); break;
          VECFUSE_OPS(VECFUSE_CASE)
#undef VECFUSE_CASE
        default: __builtin_unreachable();
      }
    }
  }
}

void RowInterpreter::run() {
  for (const Relocation& relocation : relocations_) {
    Instruction& instruction = instructions_[relocation.instruction];
    instruction.memory = relocation.memory.get();
    if (instruction.code == code_of(Op::ScatterAdd) || instruction.code == code_of(Op::VecMat)) {
      std::fill_n(instruction.memory, instruction.extent, 0.0);
    }
  }
  for (Total& total : totals_) total.so_far = identity(total.is_maximum);
  const std::int64_t block = ir::block_rows(rows_);
  for (std::int64_t begin = 0; begin < rows_; begin += block) {
    for (const Total& total : totals_) registers_[total.node] = identity(total.is_maximum);
    run_rows(begin, std::min(rows_, begin + block));
    for (Total& total : totals_) {
      total.so_far = ir::evaluate_scalar(total.is_maximum ? Op::Max : Op::Add, total.so_far, registers_[total.node]);
    }
  }
  for (const Total& total : totals_) registers_[total.node] = total.so_far;
}

}  // namespace vecfuse::interp

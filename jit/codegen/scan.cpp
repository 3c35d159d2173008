#include "jit/codegen/scan.hpp"

#include <algorithm>

namespace vecfuse::jit {
namespace {

/// One loop around the body's stages. A scalar state stays in a register, and a vector goes back and forth between its
/// result and a spare place.
class ScanWriter {
 public:
  ScanWriter(PlanScope& scope, const ir::Scan& scan)
      : scope_(scope), writer_(scope.writer), program_(scope.plan.program), scan_(scan) {}

  void emit(const LoopShapes& shapes, llvm::Function& function) {
    // The code generator would not move these loads out of the loop, since it cannot tell that no store changes them.
    for (ir::BufferId id = 0; id < scope_.plan.buffers.size(); ++id) bases_.push_back(scope_.buffer(id));
    for (ir::BufferId id = 0; id < bases_.size(); ++id) scope_.moved_buffers[id] = bases_[id];
    llvm::Value* steps = scope_.size(scan_.steps);
    llvm::Value* spare = bases_[ir::kParameters];
    Values carried{writer_.integer(0)};
    for (std::size_t k = 0; k < scan_.states; ++k) {
      carried.push_back(is_scalar(k) ? writer_.load(bases_[argument(k)]) : bases_[argument(k)]);
      spares_.push_back(std::exchange(spare, writer_.at(spare, scope_.size(program_.inputs[k].size))));
    }
    for (std::size_t k = scan_.states + scan_.sequences; k < program_.inputs.size(); ++k)
      if (is_scalar(k)) scope_.in_registers[argument(k)] = writer_.load(bases_[argument(k)]);

    carried = writer_.do_while(steps, std::move(carried), [&](Values now) {
      llvm::Value* next = writer_.CreateNSWAdd(now.front(), writer_.integer(1));
      enter_step(now, writer_.CreateSub(steps, next));
      emit_stages(scope_, shapes, function);
      now.front() = next;
      for (std::size_t k = 0; k < scan_.states; ++k)
        now[k + 1] = is_scalar(k) ? scope_.scalars.at(program_.outputs[k].node) : scope_.moved_buffers[result(k)];
      return now;
    });
    for (std::size_t k = 0; k < scan_.states; ++k)
      if (is_scalar(k)) writer_.store(carried[k + 1], bases_[result(k)]);
  }

 private:
  static ir::BufferId result(std::size_t k) { return ir::kFirstResult + static_cast<ir::BufferId>(k); }
  ir::BufferId argument(std::size_t k) const { return result(program_.outputs.size() + k); }
  bool is_scalar(std::size_t input) const { return program_.inputs[input].size == ir::kScalar; }

  void move(ir::BufferId id, llvm::Value* address) {
    scope_.moved_buffers[id] = address;
    // A routine inside the body finds its memory through the table.
    if (std::ranges::count(scope_.plan.stages, ir::Stage::Kind::External, &ir::Stage::kind) > 0)
      writer_.CreateStore(address, writer_.CreateConstInBoundsGEP1_64(writer_.getPtrTy(), scope_.buffers, id));
  }

  void move_to_row(ir::BufferId id, llvm::Type* element, ir::SizeId size, llvm::Value* row) {
    llvm::Value* offset = size == ir::kScalar ? row : writer_.CreateMul(row, scope_.size(size));
    move(id, writer_.CreateInBoundsGEP(element, bases_[id], offset));
  }

  void enter_step(const Values& carried, llvm::Value* steps_left) {
    llvm::Value* row = scan_.backwards ? steps_left : carried.front();
    for (std::size_t k = 0; k < scan_.states; ++k) {
      if (is_scalar(k)) {
        scope_.in_registers[argument(k)] = carried[k + 1];
        scope_.in_registers[result(k)] = nullptr;
      } else {
        move(argument(k), carried[k + 1]);
        move(result(k),
             writer_.CreateSelect(writer_.CreateTrunc(steps_left, writer_.getInt1Ty()), spares_[k], bases_[result(k)]));
      }
    }
    for (std::size_t k = scan_.states; k < scan_.states + scan_.sequences; ++k) {
      const ir::Input& input = program_.inputs[k];
      move_to_row(argument(k), writer_.getIntNTy(8 * static_cast<unsigned>(ir::element_bytes(input))), input.size, row);
    }
    for (std::size_t k = scan_.states; k < program_.outputs.size(); ++k)
      move_to_row(result(k), writer_.getDoubleTy(), program_[program_.outputs[k].node].size, row);
  }

  PlanScope& scope_;
  Writer& writer_;
  const ir::Program& program_;
  const ir::Scan& scan_;
  Values bases_;   ///< By buffer, as the caller gave them.
  Values spares_;  ///< By state.
};

}  // namespace

void emit_scan(llvm::Module& module, const ir::Plan& plan, const ir::Scan& scan, const LoopShapes& shapes,
               const Host& host) {
  write_plan_function(module, plan, host, [&](PlanScope& scope, llvm::Function& function) {
    ScanWriter(scope, scan).emit(shapes, function);
  });
}

}  // namespace vecfuse::jit

#include "jit/emit.hpp"

#include <llvm/IR/Module.h>

#include "jit/phases.hpp"
#include "jit/runtime.hpp"

namespace vecfuse::jit {
namespace {

using ir::Op;
using Action = ir::Step::Action;

llvm::Value* compute_scalar(const PlanScope& scope, const ir::Node& node) {
  Writer& writer = scope.writer;
  if (node.op == Op::Constant) return writer.number(node.constant());
  if (node.op == Op::Count) return writer.CreateSIToFP(scope.size(node.counted()), writer.getDoubleTy());
  std::array<llvm::Value*, 3> operands{};
  for (std::size_t k = 0; k < node.operands().size(); ++k) operands[k] = scope.scalars[node.args[k]];
  // For one number libm's tables are as quick as our polynomials, and a call is far less to compile.
  if (ir::category(node.op) == ir::Category::Elementary) {
    const bool is_log1p = node.op == Op::Log1p || node.op == Op::Log1pUnit;
    return writer.call_for_each_lane(is_log1p ? runtime::log1p : ir::scalar_function(node.op), operands[0], operands[0],
                                     nullptr);
  }
  return writer.evaluate(node.op, operands);
}

void emit_scalars(PlanScope& scope, const ir::Stage& stage) {
  for (const auto [action, id] : stage.steps) {
    scope.writer.end_block_if_long();
    if (action == Action::Store) {
      scope.writer.store(scope.scalars[id], scope.address(id));
    } else {
      scope.scalars[id] =
          action == Action::Load ? scope.writer.load(scope.address(id)) : compute_scalar(scope, scope.node(id));
    }
  }
}

void emit_scan(const PlanScope& scope, const ir::Stage& stage) {
  Writer& writer = scope.writer;
  const ir::NodeId id = stage.steps.front().node;
  llvm::Value* from = scope.address(scope.node(id).args[0]);
  llvm::Value* to = scope.address(id);
  llvm::Value* rows = scope.size(stage.size);
  llvm::Value* last = writer.CreateSub(rows, writer.integer(1));
  writer.loop(writer.integer(0), rows, writer.integer(1), {writer.number(-0.0)}, [&](llvm::Value* i, Values total) {
    llvm::Value* row = scope.node(id).op == Op::Cumsum ? i : writer.CreateSub(last, i);
    total[0] = writer.CreateFAdd(total[0], writer.load(writer.at(from, row)));
    writer.store(total[0], writer.at(to, row));
    return total;
  });
}

}  // namespace

llvm::Value* PlanScope::size(ir::SizeId id) const {
  const Size& size = plan.program.sizes[id];
  if (size.is_constant()) return writer.integer(size.constant());
  llvm::Type* type = writer.getInt64Ty();
  return writer.CreateAlignedLoad(type, writer.CreateConstInBoundsGEP1_64(type, sizes, id),
                                  llvm::Align::Of<std::int64_t>());
}

llvm::Value* PlanScope::buffer(ir::BufferId id) const {
  return writer.CreateLoad(writer.getPtrTy(), writer.CreateConstInBoundsGEP1_64(writer.getPtrTy(), buffers, id));
}

llvm::Value* PlanScope::address(ir::NodeId id) const {
  return writer.at(buffer(plan.places[id].buffer), size(plan.places[id].offset));
}

llvm::Value* PlanScope::strip_lengths(ir::SizeId id) const {
  return writer.CreateLoad(writer.getPtrTy(), writer.CreateConstInBoundsGEP1_64(writer.getPtrTy(), strips, id));
}

void emit_plan(llvm::Module& module, const ir::Plan& plan, const Host& host) {
  llvm::LLVMContext& context = module.getContext();
  llvm::Type* pointer = llvm::PointerType::get(context, 0);
  auto* type = llvm::FunctionType::get(llvm::Type::getVoidTy(context), {pointer, pointer, pointer, pointer}, false);
  auto* function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, "plan", module);
  function->addFnAttr(llvm::Attribute::NoUnwind);
  function->addFnAttr("target-cpu", host.cpu);
  function->addFnAttr("target-features", host.features);
  function->addFnAttr("prefer-vector-width", std::to_string(64 * host.lanes));

  Writer writer(llvm::BasicBlock::Create(context, "entry", function));
  PlanScope scope{plan,
                  host,
                  writer,
                  function->getArg(0),
                  function->getArg(1),
                  function->getArg(2),
                  function->getArg(3),
                  Values(plan.program.nodes.size())};
  for (const ir::Stage& stage : plan.stages) {
    switch (stage.kind) {
      case ir::Stage::Kind::Scalar: emit_scalars(scope, stage); break;
      case ir::Stage::Kind::Loop: emit_loop(scope, stage); break;
      case ir::Stage::Kind::Scan: emit_scan(scope, stage); break;
    }
  }
  if (plan.variant.streams) writer.finish_streaming();
  writer.CreateRetVoid();
}

std::size_t work_length(const ir::Plan& plan, const Host& host, const std::vector<std::int64_t>& sizes) {
  std::int64_t most = 0;
  for (const ir::Stage& stage : plan.stages) {
    if (stage.kind != ir::Stage::Kind::Loop) continue;
    const LoopShape shape = shape_loop(plan, stage, host);
    std::int64_t length = shape.slot_offset(shape.slots);
    for (const auto [action, id] : stage.steps) {
      if (action == Action::Reduce && sums_by_lane(plan, id)) length += sizes[plan.program[id].size] * host.lanes;
    }
    most = std::max(most, length);
  }
  return static_cast<std::size_t>(most);
}

}  // namespace vecfuse::jit

#include "jit/codegen/emit.hpp"

#include <llvm/IR/Module.h>

#include "jit/runtime/helpers.hpp"
#include "jit/tiling/subloops.hpp"

namespace vecfuse::jit {
namespace {

using Action = ir::Step::Action;

llvm::Value* compute_scalar(const PlanScope& scope, const ir::Node& node) {
  Writer& writer = scope.writer;
  if (node.op == Op::Constant) return writer.number(node.constant());
  if (node.op == Op::Count) return writer.CreateSIToFP(scope.size(node.counted()), writer.getDoubleTy());
  std::array<llvm::Value*, 3> operands{};
  for (std::size_t k = 0; k < node.operands().size(); ++k) operands[k] = scope.scalars[node.args[k]];
  // For one number libm's tables are as quick as our polynomials, and a call is far less to compile.
  // libm has nothing like LogLess.
  if (ir::category(node.op) == ir::Category::Elementary && node.op != Op::LogLess) {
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

/// Sums within a few rows need not wait for the total before them. Unlike a tree of sums, this keeps the running sum
/// of positive numbers in order.
void emit_prefix_sum(const PlanScope& scope, const ir::Stage& stage) {
  Writer& writer = scope.writer;
  const ir::NodeId id = stage.steps.front().node;
  const int rows_at_once = scope.node(id).exactness >= ir::Exactness::Rounding ? 1 : 4;
  llvm::Value* from = scope.address(scope.node(id).args[0]);
  llvm::Value* to = scope.address(id);
  llvm::Value* rows = scope.size(stage.size);
  llvm::Value* last = writer.CreateSub(rows, writer.integer(1));
  const bool is_forward = scope.node(id).op == Op::Cumsum;
  const auto scan = [&](llvm::Value* begin, llvm::Value* end, int step, Values total) {
    return writer.loop(begin, end, writer.integer(step), std::move(total), [&](llvm::Value* i, const Values& before) {
      llvm::Value* row = is_forward ? i : writer.CreateSub(last, i);
      llvm::Value* within = nullptr;
      llvm::Value* sum = nullptr;
      for (int k = 0; k < step; ++k) {
        llvm::Value* further = writer.integer(is_forward ? k : -k);
        llvm::Value* term = writer.load(writer.at(writer.at(from, row), further));
        within = k == 0 ? term : writer.CreateFAdd(within, term);
        sum = writer.CreateFAdd(before.front(), within);
        writer.store(sum, writer.at(writer.at(to, row), further));
      }
      return Values{sum};
    });
  };
  llvm::Value* whole = writer.CreateAnd(rows, writer.integer(-rows_at_once));
  scan(whole, rows, 1, scan(writer.integer(0), whole, rows_at_once, {writer.number(-0.0)}));
}

/// A function that takes pointers, the first four of them those of a PlanScope, and then integers.
llvm::Function* write_function(llvm::Module& module, const ir::Plan& plan, const Host& host, int pointers, int integers,
                               llvm::Function::LinkageTypes linkage,
                               llvm::function_ref<void(PlanScope&, llvm::Function&)> body) {
  llvm::LLVMContext& context = module.getContext();
  std::vector<llvm::Type*> parameters(pointers, llvm::PointerType::get(context, 0));
  parameters.resize(pointers + integers, llvm::Type::getInt64Ty(context));
  auto* type = llvm::FunctionType::get(llvm::Type::getVoidTy(context), parameters, false);
  auto* function = llvm::Function::Create(type, linkage, "plan", module);
  function->addFnAttr(llvm::Attribute::NoUnwind);
  function->addFnAttr("target-cpu", host.cpu);
  function->addFnAttr("target-features", host.features);
  function->addFnAttr("prefer-vector-width", std::to_string(64 * host.lanes));

  Writer writer(llvm::BasicBlock::Create(context, "entry", function), host);
  PlanScope scope{plan,
                  host,
                  writer,
                  function->getArg(0),
                  function->getArg(1),
                  function->getArg(2),
                  function->getArg(3),
                  Values(plan.program.nodes.size())};
  body(scope, *function);
  if (plan.variant.streams) writer.finish_streaming();
  writer.CreateRetVoid();
  return function;
}

void emit_short_loop(PlanScope& scope, const ir::Stage& stage) {
  emit_rows(scope, stage, scope.writer.integer(0), scope.size(stage.size), [&scope](ir::NodeId id) {
    llvm::Value* result = scope.address(id);
    scope.writer.clear(result, scope.size(scope.node(id).size));
    return result;
  });
}

// Scalars cross between functions in arrays.
void store_scalars(const PlanScope& scope, const std::vector<ir::NodeId>& nodes, llvm::Value* array) {
  Writer& writer = scope.writer;
  for (std::size_t k = 0; k < nodes.size(); ++k)
    writer.store(scope.scalars[nodes[k]], writer.at(array, writer.getInt64(k)));
}

void load_scalars(PlanScope& scope, const std::vector<ir::NodeId>& nodes, llvm::Value* array) {
  Writer& writer = scope.writer;
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    // A constant stays one, or the code would be slower than a short loop's.
    const ir::Node& node = scope.node(nodes[k]);
    scope.scalars[nodes[k]] =
        node.op == Op::Constant ? writer.number(node.constant()) : writer.load(writer.at(array, writer.getInt64(k)));
  }
}

void emit_block(PlanScope& scope, const ir::Stage& stage, llvm::Function& function) {
  enum Argument : std::uint8_t { Invariants = 4, Scalars, Vectors, Begin, End };
  Writer& writer = scope.writer;
  const std::vector<ir::NodeId> vectors = ir::reductions_in(scope.plan.program, stage, false);
  load_scalars(scope, stage.invariants, function.getArg(Invariants));
  emit_rows(scope, stage, function.getArg(Begin), function.getArg(End), [&](ir::NodeId id) {
    const auto position = std::ranges::find(vectors, id) - vectors.begin();
    llvm::Type* pointer = writer.getPtrTy();
    return writer.CreateLoad(pointer, writer.CreateConstInBoundsGEP1_64(pointer, function.getArg(Vectors), position));
  });
  store_scalars(scope, ir::reductions_in(scope.plan.program, stage, true), function.getArg(Scalars));
}

/// The same code serves any number of threads.
void emit_long_loop(PlanScope& scope, const ir::Stage& stage, llvm::Module& module, llvm::Value* long_loops) {
  llvm::Function* block =
      write_function(module, scope.plan, scope.host, 7, 2, llvm::Function::InternalLinkage,
                     [&](PlanScope& inner, llvm::Function& function) { emit_block(inner, stage, function); });
  Writer& writer = scope.writer;
  const std::vector<ir::NodeId> scalars = ir::reductions_in(scope.plan.program, stage, true);
  llvm::Value* invariants = writer.on_stack(writer.getDoubleTy(), stage.invariants.size());
  llvm::Value* totals = writer.on_stack(writer.getDoubleTy(), scalars.size());
  store_scalars(scope, stage.invariants, invariants);
  writer.call(writer.address_of(LongLoops::run), writer.getVoidTy(),
              {long_loops, writer.integer(&stage - scope.plan.stages.data()), block, invariants, totals});
  load_scalars(scope, scalars, totals);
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
  constexpr int kPointers = 5;
  write_function(module, plan, host, kPointers, 0, llvm::Function::ExternalLinkage,
                 [&](PlanScope& scope, llvm::Function& function) {
                   for (const ir::Stage& stage : plan.stages) {
                     if (stage.kind == ir::Stage::Kind::Scalar) {
                       emit_scalars(scope, stage);
                     } else if (stage.kind == ir::Stage::Kind::PrefixSum) {
                       emit_prefix_sum(scope, stage);
                     } else if (is_long(plan, stage)) {
                       emit_long_loop(scope, stage, module, function.getArg(kPointers - 1));
                     } else {
                       emit_short_loop(scope, stage);
                     }
                   }
                 });
}

std::size_t work_length(const ir::Plan& plan, const Host& host, const std::vector<std::int64_t>& sizes) {
  std::int64_t most = 0;
  for (const ir::Stage& stage : plan.stages) {
    if (stage.kind != ir::Stage::Kind::Loop) continue;
    const LoopShape shape = shape_loop(plan, stage, host);
    std::int64_t length = shape.work_for_slots();
    for (const auto [action, id] : stage.steps) {
      if (action == Action::Reduce && sums_by_lane(plan, id)) length += sizes[plan.program[id].size] * host.lanes;
    }
    most = std::max(most, length);
  }
  return static_cast<std::size_t>(most);
}

}  // namespace vecfuse::jit

#include "jit/codegen/emit.hpp"

#include <llvm/IR/Module.h>

#include "ir/plan/schedule.hpp"
#include "jit/codegen/scalar_functions.hpp"
#include "jit/codegen/shared_functions.hpp"

namespace vecfuse::jit {
namespace {

// Of a PlanFunction.
constexpr int kLongLoopsArgument = 4;
constexpr int kExternalsArgument = 5;

llvm::Value* compute_scalar(const PlanScope& scope, const ir::Node& node) {
  Writer& writer = scope.writer;
  if (node.op == Op::Constant) return writer.number(node.constant());
  if (node.op == Op::Count) return writer.CreateSIToFP(scope.size(node.counted()), writer.getDoubleTy());
  std::array<llvm::Value*, 3> operands{};
  for (std::size_t k = 0; k < node.operands().size(); ++k) operands[k] = scope.scalars.at(node.args[k]);
  // A larger plan would not notice the time that inlining saves, unless it is a body, which runs many times. libm has
  // nothing like LogLess.
  constexpr std::size_t kSmallPlan = 200;
  if (ir::category(node.op) == ir::Category::Elementary && node.op != Op::LogLess)
    return scalar_elementary(writer, scope.host, node.op, operands[0],
                             scope.plan.program.is_body || scope.plan.program.nodes.size() <= kSmallPlan);
  return writer.evaluate(node.op, operands);
}

/// A function that takes pointers, the first four of them those of a PlanScope, and then integers.
llvm::Function* write_function(llvm::Module& module, const ir::Plan& plan, const Host& host, int pointers, int integers,
                               llvm::function_ref<void(PlanScope&, llvm::Function&)> body) {
  llvm::Function* function = declare_function(module, pointers, integers);
  Writer writer(llvm::BasicBlock::Create(module.getContext(), "entry", function), host);
  PlanScope scope{
      plan, host, writer, function->getArg(0), function->getArg(1), function->getArg(2), function->getArg(3)};
  body(scope, *function);
  if (plan.variant.streams) writer.finish_streaming();
  writer.CreateRetVoid();
  return function;
}

// Scalars cross between functions in arrays.
void store_scalars(const PlanScope& scope, const std::vector<ir::NodeId>& nodes, llvm::Value* array) {
  Writer& writer = scope.writer;
  for (std::size_t k = 0; k < nodes.size(); ++k)
    writer.store(scope.scalars.at(nodes[k]), writer.at(array, writer.getInt64(k)));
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

void emit_block(PlanScope& scope, const ir::Stage& stage, const LoopShape& shape, llvm::Function& function) {
  enum Argument : std::uint8_t { Invariants = 4, Scalars, Vectors, Begin, End };
  Writer& writer = scope.writer;
  const std::vector<ir::NodeId> vectors = ir::reductions_in(scope.plan.program, stage, false);
  load_scalars(scope, stage.invariants, function.getArg(Invariants));
  emit_rows(scope, stage, shape, {function.getArg(Begin), function.getArg(End)}, [&](ir::NodeId id) {
    const auto position = std::ranges::find(vectors, id) - vectors.begin();
    return load_pointer(writer, function.getArg(Vectors), writer.integer(position));
  });
  store_scalars(scope, ir::reductions_in(scope.plan.program, stage, true), function.getArg(Scalars));
}

/// The same code serves any number of threads.
void emit_long_loop(PlanScope& scope, const ir::Stage& stage, const LoopShape& shape, llvm::Module& module,
                    llvm::Value* long_loops) {
  llvm::Function* block =
      write_function(module, scope.plan, scope.host, 7, 2,
                     [&](PlanScope& inner, llvm::Function& function) { emit_block(inner, stage, shape, function); });
  block->setLinkage(llvm::Function::InternalLinkage);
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

llvm::Function* declare_function(llvm::Module& module, int pointers, int integers) {
  llvm::LLVMContext& context = module.getContext();
  std::vector<llvm::Type*> parameters(pointers, llvm::PointerType::get(context, 0));
  parameters.resize(pointers + integers, llvm::Type::getInt64Ty(context));
  auto* type = llvm::FunctionType::get(llvm::Type::getVoidTy(context), parameters, false);
  return llvm::Function::Create(type, llvm::Function::ExternalLinkage, "plan", module);
}

llvm::Value* load_pointer(Writer& writer, llvm::Value* table, llvm::Value* position) {
  return writer.CreateLoad(writer.getPtrTy(), writer.CreateInBoundsGEP(writer.getPtrTy(), table, position));
}

llvm::Value* PlanScope::parameter(Parameter kind, std::int64_t integer) const {
  return parameters != nullptr ? parameters->get(kind, integer) : writer.integer(integer);
}

llvm::Value* PlanScope::size(ir::SizeId id) const {
  const Size& size = plan.program.sizes[id];
  if (size.is_constant()) return parameter(Parameter::Count, size.constant());
  llvm::Type* type = writer.getInt64Ty();
  return writer.CreateAlignedLoad(type, writer.CreateInBoundsGEP(type, sizes, parameter(Parameter::Size, id)),
                                  llvm::Align::Of<std::int64_t>());
}

llvm::Value* PlanScope::buffer(ir::BufferId id) const {
  if (llvm::Value* moved = moved_buffers.lookup(id)) return moved;
  return load_pointer(writer, buffers, parameter(Parameter::Buffer, id));
}

llvm::Value* PlanScope::address(ir::NodeId id) const {
  return writer.at(buffer(plan.places[id].buffer), size(plan.places[id].offset));
}

llvm::Value* PlanScope::strip_lengths(ir::SizeId id) const {
  return load_pointer(writer, strips, parameter(Parameter::Size, id));
}

void emit_scalar_step(PlanScope& scope, ir::Step step) {
  const auto [action, id] = step;
  const auto held = action == ir::Step::Action::Compute ? scope.in_registers.end()
                                                        : scope.in_registers.find(scope.plan.places[id].buffer);
  if (held != scope.in_registers.end()) {
    if (action == ir::Step::Action::Load) scope.scalars[id] = held->second;
  } else if (action == ir::Step::Action::Store) {
    scope.writer.store(scope.scalars.at(id), scope.address(id));
  } else {
    scope.scalars[id] =
        action == ir::Step::Action::Load ? scope.writer.load(scope.address(id)) : compute_scalar(scope, scope.node(id));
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

void emit_short_loop(PlanScope& scope, const ir::Stage& stage, const LoopShape& shape) {
  // Very few rows gain so much from being known that they are worth a function for each number of them.
  const Size& size = scope.plan.program.sizes[stage.size];
  llvm::Value* rows = ir::is_short(size) ? scope.writer.integer(size.constant()) : scope.size(stage.size);
  emit_rows(scope, stage, shape, {scope.writer.integer(0), rows}, [&scope](ir::NodeId id) {
    llvm::Value* result = scope.address(id);
    scope.writer.clear(result, scope.size(scope.node(id).size));
    return result;
  });
}

LoopShapes shape_loops(const ir::Plan& plan, const Host& host) {
  LoopShapes shapes;
  for (const ir::Stage& stage : plan.stages)
    shapes.push_back(stage.kind == ir::Stage::Kind::Loop ? shape_loop(plan, stage, host) : LoopShape());
  return shapes;
}

void write_plan_function(llvm::Module& module, const ir::Plan& plan, const Host& host,
                         llvm::function_ref<void(PlanScope&, llvm::Function&)> body) {
  write_function(module, plan, host, kExternalsArgument + 1, 0, body);
}

void emit_stages(PlanScope& scope, const LoopShapes& shapes, llvm::Function& function) {
  Writer& writer = scope.writer;
  for (std::size_t k = 0; k < scope.plan.stages.size(); ++k) {
    const ir::Stage& stage = scope.plan.stages[k];
    if (stage.kind == ir::Stage::Kind::Scalar) {
      for (const ir::Step step : stage.steps) {
        writer.end_block_if_long();
        emit_scalar_step(scope, step);
      }
    } else if (stage.kind == ir::Stage::Kind::PrefixSum) {
      emit_prefix_sum(scope, stage);
    } else if (stage.kind == ir::Stage::Kind::External) {
      writer.call(writer.address_of(ir::Externals::run), writer.getVoidTy(),
                  {function.getArg(kExternalsArgument), writer.getInt64(k)});
    } else if (is_long(scope.plan, stage)) {
      emit_long_loop(scope, stage, shapes[k], *function.getParent(), function.getArg(kLongLoopsArgument));
    } else {
      emit_short_loop(scope, stage, shapes[k]);
    }
  }
}

void emit_plan(llvm::Module& module, const ir::Plan& plan, const LoopShapes& shapes, const Host& host) {
  write_plan_function(module, plan, host,
                      [&](PlanScope& scope, llvm::Function& function) { emit_stages(scope, shapes, function); });
}

std::size_t work_length(const ir::Plan& plan, const LoopShapes& shapes, const Host& host,
                        const std::vector<std::int64_t>& sizes) {
  std::int64_t most = 0;
  for (std::size_t k = 0; k < plan.stages.size(); ++k) {
    const ir::Stage& stage = plan.stages[k];
    std::int64_t length = shapes[k].work_for_slots();
    for (const auto [action, id] : stage.steps) {
      if (action == ir::Step::Action::Reduce && sums_by_lane(plan, id))
        length += sizes[plan.program[id].size] * host.lanes;
    }
    most = std::max(most, length);
  }
  return static_cast<std::size_t>(most);
}

}  // namespace vecfuse::jit

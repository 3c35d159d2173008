#include "jit/codegen/outline.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "jit/codegen/shared_functions.hpp"

namespace vecfuse::jit {
namespace {

using Steps = std::span<const ir::Step>;

/// A constant is written where it is used.
std::vector<ir::Step> without_constants(const ir::Program& program, std::vector<ir::Step> steps) {
  std::erase_if(steps, [&](ir::Step step) { return program[step.node].op == Op::Constant; });
  return steps;
}

/// The scalars that a step of a scalar stage reads.
std::span<const NodeId> reads(const ir::Program& program, const ir::Step& step) {
  if (step.action == ir::Step::Action::Store) return {&step.node, 1};
  return step.action == ir::Step::Action::Compute ? program[step.node].operands() : std::span<const NodeId>();
}

/// How many of the steps go into the next function. The cut comes where the hash of the last 16 ops is least. So in
/// steps that repeat a pattern, it falls at the same point of the pattern each time, and the functions are equal.
std::size_t next_run(const ir::Program& program, Steps steps) {
  constexpr std::size_t kShortest = 48;
  constexpr std::size_t kLongest = 128;
  if (steps.size() <= kLongest) return steps.size();
  std::uint64_t hash = 0;
  std::uint64_t least = std::numeric_limits<std::uint64_t>::max();
  std::size_t best = 0;
  for (std::size_t length = 1; length <= kLongest; ++length) {
    hash = (hash << 4) + static_cast<std::uint64_t>(program[steps[length - 1].node].op) * 0x9e3779b97f4a7c15;
    if (length < kShortest || hash > least) continue;
    least = hash;
    best = length;
  }
  return best;
}

/// Positions in a list of nodes.
using Positions = std::unordered_map<NodeId, std::int64_t>;

Positions positions_in(const std::vector<NodeId>& nodes) {
  Positions positions;
  for (const NodeId id : nodes) positions.emplace(id, std::ssize(positions));
  return positions;
}

class Outliner {
 public:
  Outliner(llvm::Module& module, const ir::Plan& plan, const Host& host)
      : plan_(plan),
        program_(plan.program),
        functions_(module, plan, host),
        uses_left_(program_.nodes.size()),
        cell_of_(program_.nodes.size()) {
    for (const ir::Stage& stage : plan.stages) {
      for (const NodeId id : stage.invariants) ++uses_left_[id];
      if (stage.kind != ir::Stage::Kind::Scalar) continue;
      for (const ir::Step& step : stage.steps) {
        for (const NodeId id : reads(program_, step)) ++uses_left_[id];
      }
    }
  }

  CallList run(const LoopShapes& shapes) {
    for (std::size_t k = 0; k < plan_.stages.size(); ++k) {
      const ir::Stage& stage = plan_.stages[k];
      if (stage.kind == ir::Stage::Kind::Scalar) {
        add_scalars(without_constants(program_, stage.steps));
      } else if (stage.kind == ir::Stage::Kind::PrefixSum) {
        add_call([&](PlanScope& scope, llvm::Value* /*cells*/) { emit_prefix_sum(scope, stage); });
      } else if (stage.kind == ir::Stage::Kind::External) {
        list_.steps.emplace_back(ExternalStage{k});
      } else if (runs_in_blocks(plan_, stage, shapes[k])) {
        add_blocked_loop(k, shapes[k]);
      } else {
        add_short_loop(stage, shapes[k]);
      }
    }
    std::vector<OutlinedCall*> calls;
    for (auto& step : list_.steps) {
      if (std::holds_alternative<ExternalStage>(step)) continue;
      auto* loop = std::get_if<BlockedLoop>(&step);
      for (OutlinedCall& call : loop != nullptr ? loop->calls : std::span(&std::get<OutlinedCall>(step), 1))
        calls.push_back(&call);
    }
    list_.streams = plan_.variant.streams;
    list_.arguments = functions_.finish(calls);
    return std::move(list_);
  }

 private:
  static llvm::Value* pointer(const PlanScope& scope, std::size_t field) {
    return context_field(scope.writer, scope.writer.getPtrTy(), field);
  }

  llvm::Value* cell(const PlanScope& scope, llvm::Value* cells, NodeId id) const {
    return scope.writer.at(cells, scope.parameter(Parameter::Cell, cell_of_[id]));
  }

  void give_cell(NodeId id) { cell_of_[id] = static_cast<std::uint32_t>(list_.cells++); }

  /// Makes a scalar of an earlier call one of the scope's.
  void fetch(PlanScope& scope, llvm::Value* cells, NodeId id) const {
    if (!program_[id].is_scalar() || scope.scalars.contains(id)) return;
    Writer& writer = scope.writer;
    if (program_[id].op == Op::Constant) {
      llvm::Value* bits = scope.parameter(Parameter::Number, std::bit_cast<std::int64_t>(program_[id].constant()));
      scope.scalars[id] = writer.CreateBitCast(bits, writer.getDoubleTy());
    } else {
      scope.scalars[id] = writer.load(cell(scope, cells, id));
    }
  }

  void hand_on(PlanScope& scope, llvm::Value* cells, NodeId id) {
    give_cell(id);
    scope.writer.store(scope.scalars[id], cell(scope, cells, id));
  }

  void add_call(llvm::function_ref<void(PlanScope&, llvm::Value* cells)> body) {
    list_.steps.emplace_back(functions_.add(
        [&](PlanScope& scope, llvm::Function&) { body(scope, pointer(scope, offsetof(CallContext, cells))); }));
  }

  void add_scalars(Steps steps) {
    while (!steps.empty()) {
      const Steps run = steps.first(next_run(program_, steps));
      steps = steps.subspan(run.size());
      for (const ir::Step& step : run) {
        for (const NodeId id : reads(program_, step)) --uses_left_[id];
      }
      add_call([&](PlanScope& scope, llvm::Value* cells) {
        for (const ir::Step& step : run) {
          for (const NodeId id : reads(program_, step)) fetch(scope, cells, id);
          emit_scalar_step(scope, step);
          if (step.action != ir::Step::Action::Store && uses_left_[step.node] > 0) hand_on(scope, cells, step.node);
        }
      });
    }
  }

  void add_short_loop(const ir::Stage& stage, const LoopShape& shape) {
    add_call([&](PlanScope& scope, llvm::Value* cells) {
      for (const NodeId id : stage.invariants) fetch(scope, cells, id);
      emit_short_loop(scope, stage, shape);
      for (const NodeId id : ir::reductions_in(program_, stage, true)) hand_on(scope, cells, id);
    });
  }

  /// Some subloops on the rows that their caller gives them, with their reductions joined to the block's.
  OutlinedCall add_subloops(const ir::Stage& stage, const LoopShape& shape, std::span<const Subloop> subloops,
                            std::size_t first_cell, const Positions& vectors) {
    return functions_.add([&](PlanScope& scope, llvm::Function& function) {
      Writer& writer = scope.writer;
      llvm::Value* cells = pointer(scope, offsetof(CallContext, cells));
      std::vector<NodeId> reductions;
      for (const Subloop& subloop : subloops) {
        for (const auto [action, id, slot] : subloop.tile_ops) {
          const ir::Node& node = program_[id];
          if (action == TileOp::Action::Reduce && node.is_scalar()) reductions.push_back(id);
          if (action != TileOp::Action::Compute) continue;
          for (const NodeId operand : node.operands()) fetch(scope, cells, operand);
          if (node.op != Op::SelectOrCall) continue;
          for (const NodeId operand : program_[node.args[2]].operands()) fetch(scope, cells, operand);
        }
      }
      const auto vector_of = [&](NodeId id) {
        return load_pointer(writer, pointer(scope, offsetof(CallContext, vectors)),
                            scope.parameter(Parameter::Vector, vectors.at(id)));
      };
      const RowRange rows{function.getArg(2), function.getArg(3)};
      if (shape.is_outlined) {
        const RowRange block{context_field(writer, writer.getInt64Ty(), offsetof(CallContext, begin)),
                             context_field(writer, writer.getInt64Ty(), offsetof(CallContext, end))};
        emit_subloop_alone(scope, stage, shape, subloops.front(), block, rows, vector_of);
      } else {
        emit_rows(scope, stage, shape, rows, vector_of);
      }
      llvm::Value* totals = pointer(scope, offsetof(CallContext, totals));
      for (const NodeId id : reductions) {
        const auto position = static_cast<std::int64_t>(cell_of_[id] - first_cell);
        llvm::Value* total = writer.at(totals, scope.parameter(Parameter::Total, position));
        writer.store(writer.evaluate(ir::join_op(program_[id].op), {writer.load(total), scope.scalars[id]}), total);
      }
    });
  }

  void add_blocked_loop(std::size_t position, const LoopShape& shape) {
    const ir::Stage& stage = plan_.stages[position];
    BlockedLoop loop{
        .stage = position, .first_cell = list_.cells, .tile_rows = shape.is_outlined ? shape.tile_rows : 0};
    for (const NodeId id : ir::reductions_in(program_, stage, true)) {
      give_cell(id);
      loop.identities.push_back(ir::identity(program_[id].op));
    }
    const Positions vectors = positions_in(ir::reductions_in(program_, stage, false));
    const std::span subloops(shape.subloops);
    const std::size_t each = shape.is_outlined ? 1 : subloops.size();
    for (std::size_t first = 0; first < subloops.size(); first += each)
      loop.calls.push_back(add_subloops(stage, shape, subloops.subspan(first, each), loop.first_cell, vectors));
    list_.steps.emplace_back(std::move(loop));
  }

  const ir::Plan& plan_;
  const ir::Program& program_;
  SharedFunctions functions_;
  CallList list_;
  std::vector<std::uint32_t> uses_left_;  ///< By node: by loops, and by the scalar steps after the current run.
  std::vector<std::uint32_t> cell_of_;
};

}  // namespace

bool needs_outlining(const ir::Plan& plan, const LoopShapes& shapes) {
  // Up to here one function compiles in nearly linear time, and keeps its scalars in registers.
  constexpr std::size_t kMostSteps = 1500;
  constexpr std::size_t kStepsPerLoop = 20;
  std::size_t steps = 0;
  for (std::size_t k = 0; k < plan.stages.size(); ++k) {
    if (shapes[k].is_outlined) return true;
    const bool is_prefix_sum = plan.stages[k].kind == ir::Stage::Kind::PrefixSum;
    steps += plan.stages[k].steps.size() + kStepsPerLoop * (is_prefix_sum ? 1 : shapes[k].subloops.size());
  }
  return steps > kMostSteps;
}

CallList emit_outlined(llvm::Module& module, const ir::Plan& plan, const LoopShapes& shapes, const Host& host) {
  return Outliner(module, plan, host).run(shapes);
}

}  // namespace vecfuse::jit

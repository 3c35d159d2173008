// Turns a schedule into stages of steps.

#include "ir/plan/plan.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "ir/plan/memory.hpp"
#include "ir/plan/schedule.hpp"
#include "ir/vector/routine.hpp"

namespace vecfuse::ir {
namespace {

using Action = Step::Action;

/// A node that a stage exists for. Work with the same key shares a stage, and stages run in the order of their keys.
struct Task {
  std::tuple<std::uint32_t, Stage::Kind, SizeId, NodeId> key;
  NodeId node;
};

std::vector<Task> list_tasks(const Program& program, const Schedule& schedule) {
  std::vector<Task> tasks;
  for (NodeId id = 0; id < program.node_count(); ++id) {
    const Node& node = program[id];
    const std::uint32_t level = schedule.level[id];
    if (category(node.op) == Category::Reduction) {
      tasks.push_back({{level, Stage::Kind::Loop, program[node.args[0]].size, 0}, id});
    } else if (category(node.op) == Category::PrefixSum) {
      tasks.push_back({{level, Stage::Kind::PrefixSum, node.size, id}, id});
    } else if (node.op == Op::External) {
      tasks.push_back({{level, Stage::Kind::External, kScalar, id}, id});
    } else if (node.is_scalar()) {
      tasks.push_back({{level, Stage::Kind::Scalar, kScalar, 0}, id});
    } else if (schedule.stored[id]) {
      tasks.push_back({{level, Stage::Kind::Loop, node.size, 0}, id});
    }
  }
  std::ranges::stable_sort(tasks, {}, &Task::key);
  return tasks;
}

class StageBuilder {
 public:
  StageBuilder(const Program& program, const Schedule& schedule, bool fuse)
      : program_(program), schedule_(schedule), fuse_(fuse), seen_in_(program.nodes.size(), 0) {
    for (NodeId id = 0; id < program.node_count(); ++id)
      if (program[id].op == Op::Result) results_[program[id].args[0]].push_back(id);
  }

  Stage build(std::span<const Task> tasks) {
    const auto& [level, kind, size, unused] = tasks.front().key;
    Stage stage{kind, size};
    ++stage_number_;
    if (kind == Stage::Kind::Loop) {
      for (const NodeId id : body_of(tasks, level)) add_row_steps(stage, id);
      return stage;
    }
    if (kind == Stage::Kind::External) return external(tasks.front().node);
    for (const Task& task : tasks) {
      const Op op = program_[task.node].op;
      stage.steps.push_back(
          {op == Op::Input || category(op) == Category::View ? Action::Load : Action::Compute, task.node});
      if (op == Op::Copy) stage.steps.push_back({Action::Store, task.node});
    }
    return stage;
  }

 private:
  Stage external(NodeId id) {
    Stage stage{Stage::Kind::External};
    for (const NodeId operand : operands_of(program_, program_[id])) stage.steps.push_back({Action::Load, operand});
    stage.steps.push_back({Action::Compute, id});
    for (const NodeId result : results_[id]) stage.steps.push_back({Action::Store, result});
    if (const std::optional<Program>& body = routine_of(program_, program_[id]).body) {
      Plan plan = make_plan(*body, fuse_);
      plan.variant.changing = inputs_read(*body);
      stage.body = std::make_shared<const Plan>(std::move(plan));
    }
    return stage;
  }

  bool first_sight(NodeId id) { return std::exchange(seen_in_[id], stage_number_) != stage_number_; }

  /// The tasks, and the row work behind them that is not in memory by now, in program order.
  std::vector<NodeId> body_of(std::span<const Task> tasks, std::uint32_t level) {
    std::vector<NodeId> body;
    for (const Task& task : tasks) {
      if (first_sight(task.node)) body.push_back(task.node);
    }
    for (std::size_t next = 0; next < body.size(); ++next) {
      const Node& node = program_[body[next]];
      for (std::size_t k = 0; k < info(node.op).arity; ++k) {
        const NodeId id = node.args[k];
        const bool in_memory = !is_row_work(program_[id]) || (schedule_.stored[id] && schedule_.level[id] < level);
        if (!in_memory && first_sight(id)) body.push_back(id);
      }
    }
    std::ranges::sort(body);
    return body;
  }

  /// Loads come as late and stores as early as they can, to keep few values live.
  void add_row_steps(Stage& stage, NodeId id) {
    const Node& node = program_[id];
    for (std::size_t k = 0; k < info(node.op).arity; ++k) {
      const NodeId operand = node.args[k];
      if (program_[operand].is_scalar()) {
        if (first_sight(operand)) stage.invariants.push_back(operand);
      } else if (reads_by_row(program_, node, k) && first_sight(operand)) {
        stage.steps.push_back({Action::Load, operand});
      }
    }
    stage.steps.push_back({is_row_work(node) ? Action::Compute : Action::Reduce, id});
    if (schedule_.stored[id]) stage.steps.push_back({Action::Store, id});
  }

  const Program& program_;
  const Schedule& schedule_;
  bool fuse_;
  std::map<NodeId, std::vector<NodeId>> results_;  ///< By External.
  std::vector<std::uint32_t> seen_in_;
  std::uint32_t stage_number_ = 0;
};

}  // namespace

std::vector<const Plan*> all_plans(const Plan& plan) {
  std::vector<const Plan*> plans = plan.fallback ? all_plans(*plan.fallback) : std::vector<const Plan*>();
  for (const Round& round : plan.rounds) plans.push_back(&round.plan);
  plans.push_back(&plan);
  return plans;
}

std::vector<NodeId> reductions_in(const Program& program, const Stage& stage, bool to_scalars) {
  std::vector<NodeId> nodes;
  for (const auto [action, id] : stage.steps) {
    if (action == Action::Reduce && program[id].is_scalar() == to_scalars) nodes.push_back(id);
  }
  return nodes;
}

const Node& external_in(const Plan& plan, const Stage& stage) {
  return plan.program[std::ranges::find(stage.steps, Action::Compute, &Step::action)->node];
}

Plan make_plan(const Program& program, bool fuse) {
  Plan plan{.program = insert_copies(program)};
  verify(plan.program, "insert_copies");
  const Schedule schedule = fuse ? schedule_fused(plan.program) : schedule_unfused(plan.program);

  const std::vector<Task> tasks = list_tasks(plan.program, schedule);
  StageBuilder builder(plan.program, schedule, fuse);
  for (auto first = tasks.begin(); first != tasks.end();) {
    const auto last = std::find_if(first, tasks.end(), [&](const Task& task) { return task.key != first->key; });
    plan.stages.push_back(builder.build({first, last}));
    first = last;
  }
  assign_memory(plan, schedule.stored);
  return plan;
}

}  // namespace vecfuse::ir

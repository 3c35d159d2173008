#include "ir/plan/schedule.hpp"

#include <algorithm>
#include <limits>
#include <map>

namespace vecfuse::ir {
namespace {

using Level = std::uint32_t;
constexpr Level kNever = std::numeric_limits<Level>::max();

/// Work up to this cost is cheaper to repeat in a second loop than to store and load.
constexpr int kRepeatableCost = 2;

int cost(Op op) {
  if (info(op).instructions == 0) return 0;
  return is_cheap(op) ? 1 : kRepeatableCost + 1;
}

/// Loops are made for their sinks: reductions and stored vectors. All other row work is pulled in by those.
class Fusion {
 public:
  explicit Fusion(const Program& program)
      : program_(program), count_(program.node_count()), stored_(count_), earliest_(count_), level_(count_) {}

  Schedule run() {
    store_what_is_read_whole();
    place_early();
    merge_loops();
    place_early();
    pull_row_work();
    return {std::move(level_), std::move(stored_)};
  }

 private:
  bool is_sink(NodeId id) const { return stored_[id] || category(program_[id].op) == Category::Reduction; }
  bool takes_a_level(NodeId id) const { return stored_[id] || accumulates(program_[id].op); }
  bool flows_by_row(const Node& node, std::size_t k) const {
    return reads_by_row(program_, node, k) && is_row_work(program_[node.args[k]]);
  }
  SizeId rows(NodeId sink) const { return program_[stored_[sink] ? sink : program_[sink].args[0]].size; }

  void store_what_is_read_whole() {
    const auto store = [this](NodeId id) { stored_[id] = is_row_work(program_[id]); };
    for (const Output& output : program_.outputs) store(output.node);
    for (const Node& node : program_.nodes) {
      for (std::size_t k = 0; k < info(node.op).arity; ++k) {
        if (!reads_by_row(program_, node, k)) store(node.args[k]);
      }
    }
  }

  /// Puts every node as early as its operands allow, but no sink earlier than it stands already.
  void place_early() {
    for (NodeId id = 0; id < count_; ++id) {
      const Node& node = program_[id];
      for (std::size_t k = 0; k < info(node.op).arity; ++k) {
        const NodeId operand = node.args[k];
        const Level ready = flows_by_row(node, k) ? earliest_[operand] : level_[operand] + takes_a_level(operand);
        earliest_[id] = std::max(earliest_[id], ready);
      }
      level_[id] = std::max(level_[id], earliest_[id]);
    }
  }

  /// By node: the level at which it is first needed whole.
  std::vector<Level> deadlines() const {
    std::vector<Level> whole(count_, kNever);
    std::vector<Level> by_row(count_, kNever);
    for (NodeId id = count_; id-- > 0;) {
      const Node& node = program_[id];
      const Level starts = std::min(by_row[id], takes_a_level(id) ? level_[id] : whole[id]);
      for (std::size_t k = 0; k < info(node.op).arity; ++k) {
        Level& deadline = (flows_by_row(node, k) ? by_row : whole)[node.args[k]];
        deadline = std::min(deadline, starts);
      }
    }
    return whole;
  }

  /// A loop whose results can all wait joins the next loop over its size.
  void merge_loops() {
    struct Loop {
      Level deadline = kNever;
      Level runs_at = 0;
    };
    const std::vector<Level> needed = deadlines();
    std::map<std::pair<SizeId, Level>, Loop, std::greater<>> loops;
    for (NodeId id = 0; id < count_; ++id) {
      if (!is_sink(id)) continue;
      Level& deadline = loops[{rows(id), level_[id]}].deadline;
      deadline = std::min(deadline, needed[id]);
    }
    std::pair<SizeId, Level> next{kScalar, 0};
    for (auto& [key, loop] : loops) {
      if (key.first != next.first || next.second >= loop.deadline) next = key;
      loop.runs_at = next.second;
    }
    for (NodeId id = 0; id < count_; ++id) {
      if (is_sink(id)) level_[id] = loops[{rows(id), level_[id]}].runs_at;
    }
  }

  /// Row work goes to the first loop that needs it, and is stored if it is costly and a later loop needs it too.
  void pull_row_work() {
    std::vector<Level> last_use(count_, 0);
    for (NodeId id = 0; id < count_; ++id) {
      if (is_row_work(program_[id]) && !stored_[id]) level_[id] = kNever;
    }
    for (NodeId id = count_; id-- > 0;) {
      const Node& node = program_[id];
      for (std::size_t k = 0; k < info(node.op).arity; ++k) {
        if (!flows_by_row(node, k)) continue;
        level_[node.args[k]] = std::min(level_[node.args[k]], level_[id]);
        last_use[node.args[k]] = std::max(last_use[node.args[k]], level_[id]);
      }
    }

    std::vector<int> cost_to_repeat(count_, 0);
    for (NodeId id = 0; id < count_; ++id) {
      const Node& node = program_[id];
      if (!is_row_work(node)) continue;
      int total = cost(node.op);
      for (const NodeId operand : node.operands()) total += cost_to_repeat[operand];
      if (last_use[id] > level_[id] && total > kRepeatableCost) stored_[id] = true;
      cost_to_repeat[id] = stored_[id] ? 0 : std::min(total, kRepeatableCost + 1);
    }
  }

  const Program& program_;
  NodeId count_;
  std::vector<bool> stored_;
  std::vector<Level> earliest_;
  std::vector<Level> level_;
};

}  // namespace

Schedule schedule_fused(const Program& program) { return Fusion(program).run(); }

// A broadcast waits for its first use, and so does a concatenation. The adjoints of many slices would otherwise all be
// in memory at once.
Schedule schedule_unfused(const Program& program) {
  Schedule schedule{std::vector<Level>(program.nodes.size(), kNever), {}};
  Level level = 0;
  std::vector<NodeId> pending;
  const auto place = [&](NodeId last) {
    for (pending = {last}; !pending.empty();) {
      const NodeId id = pending.back();
      const auto operands = program[id].operands();
      const auto waiting = std::ranges::find(operands, kNever, [&](NodeId k) { return schedule.level[k]; });
      if (waiting != operands.end()) {
        pending.push_back(*waiting);
        continue;
      }
      pending.pop_back();
      schedule.level[id] = level;
      if (is_row_work(program[id]) || accumulates(program[id].op)) ++level;
    }
  };
  for (NodeId id = 0; id < program.node_count(); ++id) {
    schedule.stored.push_back(is_row_work(program[id]));
    if (program[id].op != Op::Broadcast && program[id].op != Op::Concat) place(id);
  }
  for (NodeId id = 0; id < program.node_count(); ++id) {
    if (schedule.level[id] == kNever) place(id);
  }
  return schedule;
}

}  // namespace vecfuse::ir

// Turns the assumptions of the speculative passes into one number that a call can test.

#include <algorithm>
#include <map>
#include <numeric>

#include "ir/passes/passes.hpp"
#include "ir/plan/schedule.hpp"
#include "ir/vector/rewrite.hpp"

namespace vecfuse::ir {
namespace {

bool is_assumption(const Node& node) { return node.op == Op::AssumeFinite || node.op == Op::AssumeModerate; }

/// How many of the first operands cannot be infinite or NaN without the result being so.
std::size_t contagious_operands(Op op) {
  switch (op) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Concat: return 2;
    case Op::Neg:
    case Op::Div:
    case Op::Sum:
    case Op::ScatterAdd:
    case Op::AssumeFinite:
    case Op::AssumeModerate: return 1;
    default: return 0;
  }
}

/// Whether the node hides that operand `k` is not finite only where its value makes no difference.
bool only_masks(Op op, std::size_t k) {
  return op == Op::GuardedMul || (op == Op::GuardedDiv && k == 0) || (op == Op::Select && k > 0);
}

/// The nodes to test for being finite: those assumed to be, unless the test of a later one covers them.
std::vector<bool> find_tested(const Program& program) {
  const std::vector<std::uint32_t> uses = use_counts(program);
  std::vector<bool> tested(program.nodes.size());
  std::vector<bool> covered(program.nodes.size());
  for (NodeId id = program.node_count(); id-- > 0;) {
    const Node& node = program[id];
    if (node.op == Op::AssumeFinite) tested[node.args[1]] = true;
    if (covered[id]) tested[id] = false;
    if (!covered[id] && !tested[id]) continue;
    // Parts are tested where they are made, which needs no loop over the whole.
    if (tested[id] && (node.op == Op::Concat || node.op == Op::Broadcast)) {
      tested[id] = false;
      for (const NodeId part : node.operands()) tested[part] = true;
    } else {
      for (std::size_t k = 0; k < info(node.op).arity; ++k) {
        const NodeId operand = node.args[k];
        // A vector may have no rows, and then shows nothing of a scalar.
        if (!node.is_scalar() && program[operand].is_scalar()) continue;
        if (k < contagious_operands(node.op) || (only_masks(node.op, k) && uses[operand] == 1)) covered[operand] = true;
      }
    }
  }
  return tested;
}

/// Roughly when a value is ready, in additions since the start of the call.
using Time = int;

/// A sum that is finite only if every test in it is passed.
class Total {
 public:
  /// Vectors of one `loop` are added row by row, so that it needs one accumulator for all.
  void add(Value tested, bool for_moderate, Time ready, std::uint32_t loop) {
    if (size_of(tested) == kScalar) {
      scalars_.emplace(ready, for_moderate ? tested * kOverflowsPastModerate : tested);
      return;
    }
    Rows& rows = vectors_[{size_of(tested), loop}];
    (for_moderate ? rows.moderate : rows.finite).push_back(tested);
    rows.ready = std::max(rows.ready, ready);
  }

  /// The earliest first, since a call of a small model waits for the additions that follow its last result.
  Value finish() {
    for (const auto& [key, rows] : vectors_) {
      Value total =
          rows.finite.empty() ? 0 : std::accumulate(rows.finite.begin() + 1, rows.finite.end(), rows.finite.front());
      for (const Value tested : rows.moderate) total = apply(Op::MulAdd, tested, kOverflowsPastModerate, total);
      scalars_.emplace(rows.ready + info(Op::Sum).latency, sum(total));
    }
    while (scalars_.size() > 1) {
      const Value first = scalars_.extract(scalars_.begin()).mapped();
      const auto second = scalars_.extract(scalars_.begin());
      scalars_.emplace(second.key() + 1, first + second.mapped());
    }
    return scalars_.empty() ? 0 : scalars_.begin()->second;
  }

 private:
  static constexpr double kOverflowsPastModerate = 2 * (0x1p1023 / kModerate);

  struct Rows {
    std::vector<Value> finite;
    std::vector<Value> moderate;
    Time ready = 0;
  };

  std::multimap<Time, Value> scalars_;
  std::map<std::pair<SizeId, std::uint32_t>, Rows> vectors_;
};

}  // namespace

Program collect_assumptions(Program program, bool fuse) {
  if (std::ranges::none_of(program.nodes, is_assumption)) return program;
  const std::vector<bool> finite = find_tested(program);
  std::vector<bool> moderate(program.nodes.size());
  for (const Node& node : program.nodes) {
    if (node.op == Op::AssumeModerate) moderate[node.args[1]] = true;
  }

  Total total;
  std::vector<Time> ready(program.nodes.size());
  std::vector<std::uint32_t> depth(program.nodes.size());  // In loops that must have ended first.
  Rewriter rewriter(program);
  rewriter.run([&](NodeId id) {
    const Node& node = program[id];
    for (std::size_t k = 0; k < info(node.op).arity; ++k) {
      const Node& operand = program[node.args[k]];
      const bool is_whole = is_row_work(operand) ? needs_whole(program, node, k) : accumulates(operand.op);
      depth[id] = std::max(depth[id], depth[node.args[k]] + (operand.varies && is_whole));
      if (node.varies) ready[id] = std::max(ready[id], ready[node.args[k]] + info(node.op).latency);
    }
    const Value value = is_assumption(node) ? rewriter.operand(node, 0) : rewriter.copy(id);
    rewriter.graph().exactness = Exactness::Free;
    const std::uint32_t loop = fuse && is_row_work(node) ? depth[id] : program.node_count() + id;
    if (finite[id] || moderate[id]) total.add(value, moderate[id], ready[id], loop);
    return value;
  });
  Graph& graph = rewriter.graph();
  graph.line = 0;
  for (const Output& output : program.outputs) graph.output(output.name, rewriter[output.node]);
  graph.output("assumptions", total.finish());
  return graph.finish();
}

}  // namespace vecfuse::ir

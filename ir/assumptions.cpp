// Turns the assumptions of the speculative passes into one number that a call can test.

#include <algorithm>
#include <map>

#include "ir/passes.hpp"
#include "ir/rewrite.hpp"
#include "ir/schedule.hpp"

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

/// Adds up terms, the vectors among them too.
class Total {
 public:
  /// Vectors of one `loop` are added row by row, so that it needs one accumulator for all.
  void add(Value term, std::uint32_t loop) {
    if (size_of(term) == kScalar) return scalars_.push_back(term);
    const auto [entry, is_first] = vectors_.try_emplace({size_of(term), loop}, term);
    if (!is_first) entry->second = entry->second + term;
  }

  /// A tree of additions, since a call of a small model would wait for a chain of them.
  Value finish() {
    for (const auto& [key, terms] : vectors_) scalars_.push_back(sum(terms));
    for (std::size_t k = 0; k + 1 < scalars_.size(); k += 2) scalars_.push_back(scalars_[k] + scalars_[k + 1]);
    return scalars_.empty() ? -0.0 : scalars_.back();
  }

 private:
  std::vector<Value> scalars_;
  std::map<std::pair<SizeId, std::uint32_t>, Value> vectors_;
};

}  // namespace

Program collect_assumptions(Program program, bool fuse) {
  if (std::ranges::none_of(program.nodes, is_assumption)) return program;
  const std::vector<bool> finite = find_tested(program);
  std::vector<bool> moderate(program.nodes.size());
  for (const Node& node : program.nodes) {
    if (node.op == Op::AssumeModerate) moderate[node.args[1]] = true;
  }

  Total values;
  Total squares;
  std::vector<std::uint32_t> depth(program.nodes.size());  // In loops that must have ended first.
  Rewriter rewriter(program);
  rewriter.run([&](NodeId id) {
    const Node& node = program[id];
    for (std::size_t k = 0; k < info(node.op).arity; ++k) {
      const Node& operand = program[node.args[k]];
      const bool is_whole = is_row_work(operand)
                                ? needs_whole(program, node, k)
                                : category(operand.op) == Category::Reduction || category(operand.op) == Category::Scan;
      depth[id] = std::max(depth[id], depth[node.args[k]] + (operand.varies && is_whole));
    }
    const Value value = is_assumption(node) ? rewriter.operand(node, 0) : rewriter.copy(id);
    rewriter.graph().exactness = Exactness::Free;
    const std::uint32_t loop = fuse && is_row_work(node) ? depth[id] : program.node_count() + id;
    if (finite[id]) values.add(value, loop);
    if (moderate[id]) squares.add(value * value, loop);
    return value;
  });
  Graph& graph = rewriter.graph();
  graph.line = 0;
  for (const Output& output : program.outputs) graph.output(output.name, rewriter[output.node]);
  constexpr double kOverflowsPastModerate = 0x1p1023 / (kModerate * kModerate);
  graph.output("assumptions", values.finish() + squares.finish() * kOverflowsPastModerate);
  return graph.finish();
}

}  // namespace vecfuse::ir

#include "ir/passes/passes.hpp"
#include "ir/vector/rewrite.hpp"

namespace vecfuse::ir {
namespace {

/// Densities and adjoints are a few scalings deep. The bound keeps the pass linear and the recursion shallow.
constexpr int kMaxScalings = 12;

/// Rewrites one reduction that is linear in its vector: a Sum, or a VecMat.
class Factoring {
 public:
  Factoring(Graph& graph, const Node& reduction, Value matrix, bool moves_factors)
      : graph_(graph), reduction_(reduction), matrix_(matrix), moves_factors_(moves_factors) {}

  Value run(Value v) {
    const Value factored = total(v, 0);
    if (identical(factored, reduce(v))) return factored;
    // A factor may be infinite or NaN, and an empty sum is 0 all the same.
    return select(graph_.count(size_of(v)), factored, 0);
  }

 private:
  Value reduce(Value v) { return make(graph_, reduction_, v, matrix_); }

  /// The sum may overflow without its factor.
  static Value scaled(Value total) { return assume_finite(total, total); }

  Value total(Value v, int depth) {
    const Node node = graph_.node(v);
    if (depth == kMaxScalings || info(node.op).arity == 0) return reduce(v);
    const Value a = graph_.value(node.args[0]);
    const Value b = graph_.value(node.args[1]);
    const auto inner = [&](Value operand) { return total(broadcast(graph_, operand, node.size), depth + 1); };
    const auto is_invariant = [&](Value operand) {
      return size_of(operand) == kScalar || !graph_.node(operand).varies;
    };
    const bool is_sum = reduction_.op == Op::Sum;
    switch (node.op) {
      case Op::Broadcast: return is_sum ? a * graph_.count(node.size) : reduce(v);
      case Op::Neg: return -inner(a);
      case Op::Mul:
      case Op::GuardedMul:
        if (moves_factors_ && size_of(a) == kScalar) return scaled(apply(node.op, a, inner(b)));
        [[fallthrough]];
      case Op::Div:
      case Op::GuardedDiv:
        return moves_factors_ && size_of(b) == kScalar ? scaled(apply(node.op, inner(a), b)) : reduce(v);
      // A user's own additions stay whole: taken apart, sum(y - mu) would cancel.
      case Op::AddTerm: return is_sum && (is_invariant(a) || is_invariant(b)) ? inner(a) + inner(b) : reduce(v);
      default: return reduce(v);
    }
  }

  Graph& graph_;
  const Node& reduction_;
  Value matrix_;
  bool moves_factors_;
};

}  // namespace

Program factor_sums(const Program& program, Speculation speculation) {
  Rewriter rewriter(program);
  rewriter.run([&](NodeId id) {
    const Node& node = program[id];
    if ((node.op != Op::Sum && node.op != Op::VecMat) || node.exactness >= Exactness::Rounding)
      return rewriter.copy(id);
    return Factoring(rewriter.graph(), node, rewriter.operand(node, 1), speculation.moves_factors)
        .run(rewriter.operand(node, 0));
  });
  return rewriter.finish();
}

}  // namespace vecfuse::ir

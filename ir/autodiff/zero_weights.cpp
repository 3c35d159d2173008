// exp(log(w) + rest) has the slope exp(rest) in w, and r / (k / w + rest) tends to the slope r / k. At w = 0 the chain
// rule gives 0 * inf for both, which a guard would make 0. That is where a weight lies when an optimiser has reached
// its bound.

#include <algorithm>
#include <limits>

#include "ir/autodiff/autodiff.hpp"
#include "ir/vector/fold.hpp"
#include "ir/vector/rewrite.hpp"

namespace vecfuse::ir {
namespace {

constexpr int kMaxDepth = 10;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// `log(weight) + rest`
struct Weighted {
  Value weight;
  Value rest;
};

class ZeroWeights {
 public:
  ZeroWeights(Graph& graph, Speculation speculation, bool twice)
      : graph_(graph), speculation_(speculation), twice_(twice) {}

  /// For a function that is exp(operand - shift) plus a constant, as the operand goes to -inf.
  Value through_exp(Value result, Value operand, Value shift) {
    poles_.clear();
    const auto sum = split(operand, 0);
    if (!sum) return result;
    return state(result, sum->weight, sum->weight == 0 && shift > -kInfinity, exp(sum->rest - shift));
  }

  /// `result` is `dividend / (terms + rest)`.
  Value through_quotient(Value result, Value dividend, Value terms, Value rest = 0, int depth = 0) {
    const Node node = graph_.node(terms);
    if (!node.varies || depth == kMaxDepth) return result;
    const Value a = graph_.value(node.args[0]);
    const Value b = graph_.value(node.args[1]);
    if (node.op == Op::Div && graph_.node(b).varies) {
      poles_ = {terms};
      return state(result, b, b == 0 && abs(rest) < kInfinity, dividend / a);
    }
    if (node.op == Op::Add) result = through_quotient(result, dividend, b, rest + a, depth + 1);
    return node.op == Op::Add || node.op == Op::Sub
               ? through_quotient(result, dividend, a, apply(node.op, rest, b), depth + 1)
               : result;
  }

 private:
  Value state(Value result, Value weight, Value is_zero, Value slope) const {
    // A vector of weights may have zeros on every call.
    if (speculation_.moves_factors &&
        std::ranges::all_of(poles_, [](Value pole) { return size_of(pole) == kScalar; })) {
      for (const Value pole : poles_) result = assume_finite(result, pole);
      return result;
    }
    // This gives only the first derivative there, so the second must not pass for a number.
    if (twice_) slope = weight * std::numeric_limits<double>::quiet_NaN();
    return with_partial(result, weight, select(is_zero, slope, 0));
  }

  std::optional<Weighted> split(Value value, int depth) {
    const Node node = graph_.node(value);
    if (!node.varies || depth++ == kMaxDepth) return std::nullopt;
    const Value a = graph_.value(node.args[0]);
    const Value b = graph_.value(node.args[1]);
    switch (node.op) {
      case Op::Log:
      case Op::Log1p: poles_.push_back(value); return Weighted{node.op == Op::Log ? a : 1 + a, 0};
      case Op::Xlogy:
        if (!graph_.node(b).varies) return std::nullopt;
        poles_.push_back(log(b));
        return Weighted{apply(Op::Pow, b, a), 0};
      case Op::Sub: {
        const auto left = split(a, depth);
        return left ? std::optional(Weighted{left->weight, left->rest - b}) : std::nullopt;
      }
      case Op::WithPartial:
      case Op::AssumeFinite:
      case Op::Broadcast: return split(a, depth);
      case Op::Gather:
      case Op::Slice: {
        const auto whole = split(a, depth);
        const auto viewed = [&](Value part) { return size_of(part) == kScalar ? part : make(graph_, node, part, b); };
        return whole ? std::optional(Weighted{viewed(whole->weight), viewed(whole->rest)}) : std::nullopt;
      }
      case Op::Select: return join(node, b, graph_.value(node.args[2]), depth);
      case Op::Add:
      case Op::AddTerm:
      case Op::LogAddExp:
      case Op::Concat: return join(node, a, b, depth);
      default: return std::nullopt;
    }
  }

  std::optional<Weighted> join(const Node& node, Value first, Value second, int depth) {
    const auto left = split(first, depth);
    const auto right = split(second, depth);
    if (!left && !right) return std::nullopt;
    const Weighted a = left.value_or(Weighted{1, first});
    const Weighted b = right.value_or(Weighted{1, second});
    if (node.op == Op::LogAddExp) {
      const Value top = stop_gradient(max(max(a.rest, b.rest), std::numeric_limits<double>::lowest()));
      return Weighted{a.weight * exp(a.rest - top) + b.weight * exp(b.rest - top), top};
    }
    if (node.op != Op::Select && node.op != Op::Concat) return Weighted{a.weight * b.weight, a.rest + b.rest};
    const auto joined = [&](Value x, Value y) {
      if (node.op == Op::Select) return select(graph_.value(node.args[0]), x, y);
      return make(graph_, node, broadcast(graph_, x, size_of(first)), broadcast(graph_, y, size_of(second)));
    };
    return Weighted{joined(a.weight, b.weight), joined(a.rest, b.rest)};
  }

  Graph& graph_;
  Speculation speculation_;
  bool twice_;
  std::vector<Value> poles_;  ///< The terms that are infinite where the latest weight is 0.
};

/// Whether the node is a total that states its slope in a term as exp(term - total), as a logsumexp does. That slope in
/// turn states that it is its own.
bool states_log_sum(const Program& program, const Node& node) {
  if (node.op != Op::WithPartial) return false;
  const Node& slope = program[node.args[2]];
  return slope.op == Op::WithPartial && slope.args[0] == slope.args[2] && program[slope.args[1]].op == Op::Sub &&
         program[slope.args[1]].args[0] == node.args[1];
}

bool absorbs_infinity(const Program& program, const Node& node) {
  return node.varies && (node.op == Op::Exp || node.op == Op::Softplus || node.op == Op::Logistic ||
                         node.op == Op::LogAddExp || node.op == Op::Div || states_log_sum(program, node));
}

}  // namespace

Program state_slopes_at_zero_weights(Program program, Speculation speculation, bool twice) {
  if (std::ranges::none_of(program.nodes, [&](const Node& node) { return absorbs_infinity(program, node); }))
    return program;
  Rewriter rewriter(program);
  ZeroWeights weights(rewriter.graph(), speculation, twice);
  rewriter.run([&](NodeId id) {
    const Node& node = program[id];
    const Value plain = rewriter.copy(id);
    if (!absorbs_infinity(program, node)) return plain;
    const Value a = rewriter.operand(node, 0);
    const Value b = rewriter.operand(node, 1);
    if (node.op == Op::Div) return weights.through_quotient(plain, a, b);
    if (node.op == Op::WithPartial) return weights.through_exp(plain, b, stop_gradient(plain));
    if (node.op != Op::LogAddExp) return weights.through_exp(plain, a, 0);
    return weights.through_exp(weights.through_exp(plain, a, plain), b, plain);
  });
  return rewriter.finish();
}

}  // namespace vecfuse::ir

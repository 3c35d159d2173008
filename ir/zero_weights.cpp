// exp(log(w) + rest) has the slope exp(rest) in w, and r / (k / w + rest) tends to the slope r / k. At w = 0 the chain
// rule gives 0 * inf for both, which a guard would make 0. That is where a weight lies when an optimiser has reached
// its bound.

#include <algorithm>
#include <limits>

#include "ir/passes.hpp"
#include "ir/rewrite.hpp"

namespace vecfuse::ir {
namespace {

constexpr int kMaxDepth = 6;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// A sum with a term that is infinite at a weight of 0: `log(weight)`, `log1p(weight)` at -1, or `k / weight`.
struct Weighted {
  Value term;
  Value weight;
  Value rest;
};

bool takes_log(const Node& node) { return node.op == Op::Log || node.op == Op::Log1p; }
bool divides(const Node& node) { return node.op == Op::Div; }

std::vector<Weighted> find_weights(Graph& graph, Value sum, bool (*is_term)(const Node&), int depth = 0) {
  const Node node = graph.node(sum);
  if (!node.varies || depth == kMaxDepth) return {};
  const Value a = graph.value(node.args[0]);
  const Value b = graph.value(node.args[1]);
  if (is_term(node)) {
    const Value weight = divides(node) ? b : a;
    return graph.node(weight).varies ? std::vector<Weighted>{{sum, weight, 0}} : std::vector<Weighted>();
  }
  if (node.op != Op::Add && node.op != Op::AddTerm && node.op != Op::Sub) return {};
  std::vector<Weighted> found = find_weights(graph, a, is_term, depth + 1);
  for (Weighted& each : found) each.rest = apply(node.op, each.rest, b);
  if (node.op == Op::Sub) return found;
  for (const auto& [term, weight, rest] : find_weights(graph, b, is_term, depth + 1))
    found.push_back({term, weight, a + rest});
  return found;
}

/// The node's slope in the weight where that is 0, and 0 elsewhere.
Value slope_at_zero(Graph& graph, Op op, Value first_operand, Value result, const Weighted& sum) {
  if (op == Op::Div) {
    const Value k = graph.value(graph.node(sum.term).args[0]);
    return select(sum.weight == 0 && abs(sum.rest) < kInfinity, first_operand / k, 0);
  }
  return select(sum.term == -kInfinity && result != -kInfinity, exp(op == Op::Exp ? sum.rest : sum.rest - result), 0);
}

}  // namespace

Program state_slopes_at_zero_weights(Program program, Speculation speculation) {
  const auto absorbs_infinity = [](const Node& node) {
    return node.varies && (node.op == Op::Exp || node.op == Op::LogAddExp || divides(node));
  };
  if (std::ranges::none_of(program.nodes, absorbs_infinity)) return program;
  Rewriter rewriter(program);
  Graph& graph = rewriter.graph();
  rewriter.run([&](NodeId id) {
    const Node& node = program[id];
    const Value plain = rewriter.copy(id);
    if (!absorbs_infinity(node)) return plain;
    Value result = plain;
    for (const NodeId operand : node.operands().subspan(divides(node) ? 1 : 0)) {
      for (const Weighted& sum : find_weights(graph, rewriter[operand], divides(node) ? divides : takes_log)) {
        // A vector of weights may have zeros on every call.
        const bool assumes = speculation.moves_factors && size_of(sum.term) == kScalar;
        result = assumes ? assume_finite(result, sum.term)
                         : with_slope(result, sum.weight,
                                      slope_at_zero(graph, node.op, rewriter.operand(node, 0), plain, sum));
      }
    }
    return result;
  });
  return rewriter.finish();
}

}  // namespace vecfuse::ir

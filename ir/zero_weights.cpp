// exp(log(w) + rest) has the slope exp(rest) in w. At w = 0 the chain rule gives 0 / 0 for it, which a guard would
// make 0. That is where a mixture's weight lies when an optimiser has reached its bound.

#include <algorithm>
#include <limits>

#include "ir/passes.hpp"
#include "ir/rewrite.hpp"

namespace vecfuse::ir {
namespace {

constexpr int kMaxDepth = 6;

bool exponentiates(const Node& node) { return node.varies && (node.op == Op::Exp || node.op == Op::LogAddExp); }

/// A sum with the term `log(weight)` or `log1p(weight)`.
struct Weighted {
  Value log;
  Value weight;
  Value rest;
};

std::vector<Weighted> find_weights(Graph& graph, Value sum, int depth) {
  const Node node = graph.node(sum);
  if (!node.varies || depth == kMaxDepth) return {};
  const Value a = graph.value(node.args[0]);
  const Value b = graph.value(node.args[1]);
  if (node.op == Op::Log || node.op == Op::Log1p) return {{sum, a, 0}};
  if (node.op != Op::Add && node.op != Op::AddTerm && node.op != Op::Sub) return {};
  std::vector<Weighted> found = find_weights(graph, a, depth + 1);
  for (Weighted& term : found) term.rest = apply(node.op, term.rest, b);
  if (node.op == Op::Sub) return found;
  for (const auto& [log, weight, rest] : find_weights(graph, b, depth + 1)) found.push_back({log, weight, a + rest});
  return found;
}

}  // namespace

Program state_slopes_at_zero_weights(Program program, Speculation speculation) {
  const auto takes_log = [](const Node& node) { return node.varies && (node.op == Op::Log || node.op == Op::Log1p); };
  if (std::ranges::none_of(program.nodes, exponentiates) || std::ranges::none_of(program.nodes, takes_log))
    return program;
  constexpr double kImpossible = -std::numeric_limits<double>::infinity();
  Rewriter rewriter(program);
  rewriter.run([&](NodeId id) {
    const Node& node = program[id];
    const Value plain = rewriter.copy(id);
    if (!exponentiates(node)) return plain;
    Value result = plain;
    for (const NodeId operand : node.operands()) {
      for (const auto& [log, weight, rest] : find_weights(rewriter.graph(), rewriter[operand], 0)) {
        // A vector of weights may have zeros on every call.
        if (speculation.moves_factors && size_of(log) == kScalar) {
          result = assume_finite(result, log);
        } else {
          const Value slope = exp(node.op == Op::Exp ? rest : rest - plain);
          result = with_slope(result, weight, select(log == kImpossible && plain != kImpossible, slope, 0));
        }
      }
    }
    return result;
  });
  return rewriter.finish();
}

}  // namespace vecfuse::ir

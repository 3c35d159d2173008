// softplus and logaddexp are the larger of two numbers plus log1p(e), with e from 0 to 1. A sum of such logarithms is
// the logarithm of a product, so it pays to sum them apart from whatever else the rows add.

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "ir/passes/passes.hpp"
#include "ir/plan/schedule.hpp"
#include "ir/vector/expand.hpp"
#include "ir/vector/rewrite.hpp"

namespace vecfuse::ir {
namespace {

/// Keeps the recursion shallow. An op that only states a slope counts for 1, since a logsumexp has one for each term.
constexpr int kMaxDepth = 160;
constexpr int kDepthOfOp = 12;

/// `weight * log1p(argument)`
struct Logarithm {
  double weight;
  Value argument;
};

/// A term as `rest` plus the logarithms. Each of those is rounded anyway and is at most log(2), so summing them apart
/// adds no more than a rounding of that size for each row, even where they cancel the rest.
struct Split {
  Value rest;
  std::vector<Logarithm> logarithms{};
};

class LogSplitter {
 public:
  explicit LogSplitter(const Program& program) : program_(program), uses_(use_counts(program)), rewriter_(program) {}

  Program run() {
    rewriter_.run([this](NodeId id) {
      const Node& node = program_[id];
      if (node.op != Op::Sum || node.exactness >= Exactness::Rounding) return rewriter_.copy(id);
      const SizeId rows = program_[node.args[0]].size;
      if (is_short(program_.sizes[rows])) return rewriter_.copy(id);
      const auto total = [&](Value part) { return sum(broadcast(rewriter_.graph(), part, rows)); };
      const auto [rest, logarithms] = split(node.args[0], 0);
      Value result = constant_of(rest) == 0 && !logarithms.empty() ? 0 : total(rest);
      for (const auto& [weight, argument] : logarithms)
        result = result + weight * total(apply(Op::Log1pUnit, argument));
      return result;
    });
    return rewriter_.finish();
  }

 private:
  Split split(NodeId id, int depth) {
    const Node& node = program_[id];
    // A term with another use takes its logarithm in every row in any case.
    if (!node.varies || node.is_scalar() || uses_[id] > 1 || depth >= kMaxDepth) return {rewriter_[id]};
    std::array<Value, 3> operands{rewriter_.operand(node, 0), rewriter_.operand(node, 1), rewriter_.operand(node, 2)};
    std::vector<Logarithm> logarithms;
    const auto take = [&](std::size_t k, double factor, auto&& mask) {
      const Split part = split(node.args[k], depth + (node.op == Op::WithPartial ? 1 : kDepthOfOp));
      operands[k] = part.rest;
      for (const auto& [weight, argument] : part.logarithms) logarithms.push_back({factor * weight, mask(argument)});
    };
    switch (node.op) {
      case Op::Softplus:
      case Op::LogAddExp: {
        const auto [larger, smaller_over_larger] = log_sum_parts(node.op, operands[0], operands[1]);
        return {larger, {{1, smaller_over_larger}}};
      }
      case Op::Log1pUnit: return {0, {{1, operands[0]}}};
      case Op::StopGradient:
      case Op::WithPartial: take(0, 1, std::identity()); break;
      case Op::Neg: take(0, -1, std::identity()); break;
      case Op::Add:
      case Op::AddTerm:
      case Op::Sub:
        take(0, 1, std::identity());
        take(1, node.op == Op::Sub ? -1 : 1, std::identity());
        break;
      case Op::Mul:
        if (const double factor = constant_of(operands[1]).value_or(0); std::abs(std::logb(factor)) <= 4)
          take(0, factor, std::identity());
        break;
      case Op::Select:
        take(1, 1, [&](Value argument) { return select(operands[0], argument, 0); });
        take(2, 1, [&](Value argument) { return select(operands[0], 0, argument); });
        break;
      default: break;
    }
    if (logarithms.empty()) return {rewriter_[id]};
    if ((node.op == Op::Add || node.op == Op::Sub) && constant_of(operands[1]) == 0)
      return {operands[0], std::move(logarithms)};
    if (node.op == Op::Add && constant_of(operands[0]) == 0) return {operands[1], std::move(logarithms)};
    return {apply(node.op, operands[0], operands[1], operands[2]), std::move(logarithms)};
  }

  const Program& program_;
  std::vector<std::uint32_t> uses_;
  Rewriter rewriter_;
};

}  // namespace

Program split_log_sums(const Program& program) {
  const auto is_log_sum = [](const Node& node) {
    return node.op == Op::Softplus || node.op == Op::LogAddExp || node.op == Op::Log1pUnit;
  };
  return std::ranges::any_of(program.nodes, is_log_sum) ? LogSplitter(program).run() : program;
}

}  // namespace vecfuse::ir

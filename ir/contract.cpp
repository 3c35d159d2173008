#include <cmath>
#include <limits>

#include "ir/passes.hpp"
#include "ir/rewrite.hpp"

namespace vecfuse::ir {
namespace {

/// Up to this many rows, dividing costs less than preparing a reciprocal.
constexpr std::int64_t kShortLoop = 16;

class Contraction {
 public:
  Contraction(const Program& program, bool reciprocals)
      : program_(program), reciprocals_(reciprocals), uses_(use_counts(program)), rewriter_(program) {}

  Program run() {
    rewriter_.run([this](NodeId id) {
      const auto contracted = program_[id].varies ? contract(program_[id]) : std::nullopt;
      return contracted ? *contracted : rewriter_.copy(id);
    });
    return rewriter_.finish();
  }

 private:
  std::optional<Value> contract(const Node& node) {
    const auto [a, b, unused] = node.args;
    switch (node.op) {
      case Op::Add:
        if (fuses(a, b, node)) return fused(Op::MulAdd, a, b);
        return fuses(b, a, node) ? std::optional(fused(Op::MulAdd, b, a)) : std::nullopt;
      case Op::Sub:
        // A constant may be a product that has been folded, as in x^2 - 0.1^2.
        if (program_[a].op == Op::Constant || program_[b].op == Op::Constant) return std::nullopt;
        if (fuses(a, b, node)) return fused(Op::MulSub, a, b);
        return fuses(b, a, node) ? std::optional(fused(Op::NegMulAdd, b, a)) : std::nullopt;
      case Op::Sum: {
        const Node& term = program_[a];
        if (!is_private_product(a) || program_[term.args[0]].size != program_[term.args[1]].size) return std::nullopt;
        return make(rewriter_.graph(), {.op = Op::Dot}, rewriter_.operand(term, 0), rewriter_.operand(term, 1));
      }
      case Op::Div:
      case Op::GuardedDiv: return by_reciprocal(node);
      default: return std::nullopt;
    }
  }

  bool is_private_product(NodeId id) const {
    return program_[id].op == Op::Mul && program_[id].varies && uses_[id] == 1;
  }

  bool is_product(NodeId id) const {
    while (program_[id].op == Op::Neg) id = program_[id].args[0];
    const Op op = program_[id].op;
    return op == Op::Mul || op == Op::GuardedMul || (op == Op::Input && program_.input_of(id).is_product);
  }

  /// Of two products neither is fused, so that equal ones cancel.
  bool fuses(NodeId product, NodeId addend, const Node& addition) const {
    return is_private_product(product) && program_[product].size == addition.size && !is_product(addend);
  }

  Value fused(Op op, NodeId product, NodeId addend) {
    const Node& node = program_[product];
    return apply(op, rewriter_.operand(node, 0), rewriter_.operand(node, 1), rewriter_[addend]);
  }

  std::optional<Value> by_reciprocal(const Node& node) {
    const Size& rows = program_.sizes[node.size];
    const Value divisor = rewriter_.operand(node, 1);
    if (!reciprocals_ || size_of(divisor) != kScalar || (rows.is_constant() && rows.constant() <= kShortLoop)) {
      return std::nullopt;
    }
    // Scaling both sides by a power of two keeps the reciprocal a normal number, with no branch in the loop.
    constexpr double kSmallest = std::numeric_limits<double>::min();
    const Value scale = select(abs(divisor) < kSmallest, 0x1p64, select(abs(divisor) > 1 / kSmallest, 0.25, 1));
    const Op multiply = node.op == Op::Div ? Op::Mul : Op::GuardedMul;
    return apply(multiply, rewriter_.operand(node, 0) * scale, 1 / (divisor * scale));
  }

  const Program& program_;
  bool reciprocals_;
  std::vector<std::uint32_t> uses_;
  Rewriter rewriter_;
};

}  // namespace

Program contract(const Program& program, bool reciprocals) { return Contraction(program, reciprocals).run(); }

}  // namespace vecfuse::ir

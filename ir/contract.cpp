#include <cmath>
#include <limits>
#include <unordered_map>

#include "ir/passes.hpp"
#include "ir/rewrite.hpp"

namespace vecfuse::ir {
namespace {

/// Up to this many rows, dividing costs less than preparing a reciprocal.
constexpr std::int64_t kShortLoop = 16;

/// `core * scale`. The scale is 1 unless a divisor is at an end of the range, so a reduction can safely leave it out of
/// its loop.
struct Scaled {
  Value core;
  Value scale;
};

class Contraction {
 public:
  Contraction(const Program& program, bool reciprocals)
      : program_(program), reciprocals_(reciprocals), uses_(use_counts(program)), rewriter_(program) {}

  Program run() {
    rewriter_.run([this](NodeId id) {
      const auto contracted = program_[id].varies ? contract(id) : std::nullopt;
      return contracted ? *contracted : rewriter_.copy(id);
    });
    return rewriter_.finish();
  }

 private:
  std::optional<Value> contract(NodeId id) {
    const Node& node = program_[id];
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
        const auto [left, right] = std::pair(unscaled(term.args[0]), unscaled(term.args[1]));
        return make(rewriter_.graph(), {.op = Op::Dot}, left.core, right.core) * left.scale * right.scale;
      }
      case Op::ScatterAdd:
      case Op::VecMat: {
        const auto [core, scale] = unscaled(a);
        return make(rewriter_.graph(), node, core, rewriter_[b]) * scale;
      }
      case Op::Mul:
        if (uses_[id] == 1 && quotients_.contains(a) != quotients_.contains(b) && !program_[a].is_scalar() &&
            !program_[b].is_scalar()) {
          products_[id] = {unscaled(a).core * unscaled(b).core, unscaled(a).scale * unscaled(b).scale};
        }
        return std::nullopt;
      case Op::Div:
      case Op::GuardedDiv: return by_reciprocal(id);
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

  std::optional<Value> by_reciprocal(NodeId id) {
    const Node& node = program_[id];
    const Size& rows = program_.sizes[node.size];
    const Value divisor = rewriter_.operand(node, 1);
    if (!reciprocals_ || size_of(divisor) != kScalar || (rows.is_constant() && rows.constant() <= kShortLoop)) {
      return std::nullopt;
    }
    // A power of two keeps the reciprocal a normal number, with no branch in the loop.
    constexpr double kSmallest = std::numeric_limits<double>::min();
    const Value scale = select(abs(divisor) < kSmallest, 0x1p64, select(abs(divisor) > 1 / kSmallest, 0.25, 1));
    const Op multiply = node.op == Op::Div ? Op::Mul : Op::GuardedMul;
    const Value core = apply(multiply, rewriter_.operand(node, 0), 1 / (divisor * scale));
    quotients_[id] = {core, scale};
    return core * scale;
  }

  Scaled unscaled(NodeId id) {
    for (const auto* known : {&quotients_, &products_}) {
      if (const auto found = known->find(id); found != known->end()) return found->second;
    }
    return {rewriter_[id], 1};
  }

  const Program& program_;
  bool reciprocals_;
  std::vector<std::uint32_t> uses_;
  Rewriter rewriter_;
  std::unordered_map<NodeId, Scaled> quotients_;
  std::unordered_map<NodeId, Scaled> products_;  ///< Of one such quotient and a vector.
};

}  // namespace

Program contract(const Program& program, bool reciprocals) { return Contraction(program, reciprocals).run(); }

}  // namespace vecfuse::ir

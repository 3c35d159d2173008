// The passes that trade a rounding for speed. Both leave exact work alone.

#include <cmath>
#include <unordered_set>

#include "ir/passes/passes.hpp"
#include "ir/plan/schedule.hpp"
#include "ir/vector/facts.hpp"
#include "ir/vector/replace.hpp"

namespace vecfuse::ir {
namespace {

bool is_free(const Node& node) { return node.varies && node.exactness < Exactness::Rounding; }

class Contraction {
 public:
  Contraction(const Program& program, bool in_one_loop)
      : program_(program),
        in_one_loop_(in_one_loop),
        uses_(use_counts(program)),
        facts_(infer_facts(program)),
        rewriter_(program) {}

  Program run() {
    rewriter_.run([this](NodeId id) {
      const auto contracted = is_free(program_[id]) ? contract(program_[id]) : std::nullopt;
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
      case Op::Neg: return negated(a);
      case Op::Sum: {
        const Node& term = program_[a];
        if (!is_private_product(a) || program_[term.args[0]].size != program_[term.args[1]].size) return std::nullopt;
        return make(rewriter_.graph(), {.op = Op::Dot}, rewriter_.operand(term, 0), rewriter_.operand(term, 1));
      }
      default: return std::nullopt;
    }
  }

  /// A product takes a negation in at no cost.
  std::optional<Value> negated(NodeId id) {
    const Node& node = program_[id];
    if (node.is_scalar() || !is_free(node) || uses_[id] > 1) return std::nullopt;
    if (node.op == Op::Mul) return apply(Op::NegMulAdd, rewriter_.operand(node, 0), rewriter_.operand(node, 1), -0.0);
    if (in_one_loop_ || node.op != Op::Div || !is_private_product(node.args[0])) return std::nullopt;
    return program_[node.args[0]].is_scalar() ? std::nullopt
                                              : std::optional(fused(Op::NegMulDiv, node.args[0], node.args[1]));
  }

  bool is_private_product(NodeId id) const {
    return program_[id].op == Op::Mul && is_free(program_[id]) && uses_[id] == 1;
  }

  /// Of two products neither is fused, so that equal ones cancel.
  bool fuses(NodeId product, NodeId addend, const Node& addition) const {
    return is_private_product(product) && program_[product].size == addition.size && !facts_[addend].may_be_product;
  }

  Value fused(Op op, NodeId product, NodeId addend) {
    const Node& node = program_[product];
    return apply(op, rewriter_.operand(node, 0), rewriter_.operand(node, 1), rewriter_[addend]);
  }

  const Program& program_;
  bool in_one_loop_;
  std::vector<std::uint32_t> uses_;
  std::vector<Facts> facts_;
  Rewriter rewriter_;
};

}  // namespace

Program use_reciprocals(const Program& program) {
  const auto divides_by_invariant = [&](const Node& node) {
    const Node& divisor = program[node.args[1]];
    return (node.op == Op::Div || node.op == Op::GuardedDiv) && is_free(node) &&
           (divisor.is_scalar() || !divisor.varies);
  };
  // A reciprocal pays if it is there anyway, if it is a constant, if bind computes it, or once a long loop needs it.
  std::unordered_set<NodeId> inverted;
  for (const Node& node : program.nodes) {
    if (!divides_by_invariant(node)) continue;
    const Node& dividend = program[node.args[0]];
    const Node& divisor = program[node.args[1]];
    const bool is_reciprocal = dividend.op == Op::Constant && dividend.constant() == 1;
    if (divisor.op == Op::Constant ? std::isnormal(1 / divisor.constant())
                                   : is_reciprocal || !divisor.varies || !is_short(program.sizes[node.size]))
      inverted.insert(node.args[1]);
  }
  const auto multiplies = [&](const Node& node) {
    return divides_by_invariant(node) && inverted.contains(node.args[1]);
  };
  return replace_nodes(program, multiplies, [&](const Node& node, Value a, Value b, Value) {
    if (constant_of(a) == 1) return apply(node.op, a, b);
    // Zeros and NaNs in data would fail on every call, and the product is right for them as it is.
    const Value tested =
        program[node.args[1]].varies || constant_of(b) ? 1 / b : sum(select(abs(b) > 0, 0 * (1 / b), 0));
    return apply(node.op == Op::Div ? Op::Mul : Op::GuardedMul, a, assume_finite(1 / b, tested));
  });
}

Program contract(const Program& program, bool fuse) { return Contraction(program, fuse).run(); }

}  // namespace vecfuse::ir

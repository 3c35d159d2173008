// Forward mode: each node's tangent from its operands' tangents.

#include <algorithm>
#include <stdexcept>

#include "ir/autodiff/autodiff.hpp"
#include "ir/autodiff/derivative.hpp"
#include "ir/vector/rewrite.hpp"

namespace vecfuse::ir {
namespace {

class ForwardMode {
 public:
  ForwardMode(const Program& program, Speculation speculation)
      : program_(program), speculation_(speculation), primal_(program), tangents_(program.nodes.size()) {}

  Program run() {
    // Tangents follow their values at once, which keeps both short-lived in a long loop body.
    primal_.run([this](NodeId id) {
      const Value result = primal_.copy(id);
      graph().exactness = Exactness::Free;
      if (program_[id].varies) tangents_[id] = tangent(program_[id], result);
      return result;
    });
    const auto& [name, node] = program_.outputs.front();
    graph().output(name, primal_[node]);
    graph().output("jvp", broadcast(graph(), tangents_[node] ? tangents_[node]->result() : 0, program_[node].size));
    return graph().finish();
  }

 private:
  Graph& graph() { return primal_.graph(); }

  Value dense_tangent(NodeId id) {
    return broadcast(graph(), tangents_[id] ? tangents_[id]->value() : 0, program_[id].size);
  }

  MaybeDerivative tangent(const Node& node, Value result) {
    if (node.op == Op::Input) return seed(program_.inputs[node.input()]);
    if (std::ranges::none_of(node.operands(), [this](NodeId id) { return tangents_[id].has_value(); })) return {};
    if (is_elementwise(node.op)) return elementwise(node, result);

    const auto same_op = [&](Value v) { return make(graph(), node, v, primal_.operand(node, 1)); };
    const MaybeDerivative& first = tangents_[node.args[0]];
    switch (node.op) {
      case Op::Broadcast: return first->widened(graph(), node.size);
      case Op::Gather: return first->mapped(same_op);
      case Op::ScatterAdd: return first->mapped(same_op).guarded_if(true);  // An empty group is an exact 0.
      case Op::Sum:
      case Op::Slice:
      case Op::Cumsum:
      case Op::ReverseCumsum: return first->with(same_op(first->value()));
      case Op::MatVec:
      case Op::VecMat: {
        const auto product = [&](Value v, bool guarded) {
          return make(graph(), {.op = node.op, .size = node.size, .payload = guarded}, v, primal_.operand(node, 1));
        };
        return first->through_matrix(product, node.guarded());
      }
      case Op::Maximum: {
        const Partial shares = slope_of_maximum(primal_.operand(node, 0), result);
        return first->with(sum(first->times(shares).value())).guarded_if(true).over(shares.divisor);
      }
      case Op::Concat: {
        const MaybeDerivative& second = tangents_[node.args[1]];
        const Derivative history =
            first && second ? first->merged(*second) : (first ? first : second)->guarded_if(true);
        return history.with(make(graph(), node, dense_tangent(node.args[0]), dense_tangent(node.args[1])));
      }
      default: throw std::logic_error("no tangent for " + std::string(info(node.op).name));
    }
  }

  /// The direction is laid out like the parameters, so differentiating again goes along the same one.
  MaybeDerivative seed(const Input& parameter) {
    if (parameter.role != Input::Role::Param) return {};
    Input direction = parameter;
    direction.name = "d " + parameter.name;
    direction.role = Input::Role::Seed;
    return Derivative(graph().declare(std::move(direction)), speculation_);
  }

  MaybeDerivative elementwise(const Node& node, Value result) {
    const Application application{node.op, primal_.operand(node, 0), primal_.operand(node, 1), primal_.operand(node, 2),
                                  result};
    // Terms over one divisor, as those of a quotient are, share one division.
    MaybeDerivative total;
    Value divisor = 1;
    for (std::size_t k = 0; k < info(node.op).arity; ++k) {
      const MaybeDerivative& operand = tangents_[node.args[k]];
      auto rule = operand ? partial(application, k) : std::nullopt;
      if (!rule) continue;
      // A parameter's tangent is the direction itself, so there is no infinite slope to hide.
      if (program_[node.args[k]].op == Op::Input) rule->saturates = false;
      if (total && !identical(divisor, rule->divisor)) {
        total = total->over(divisor).plus(operand->widened(graph(), node.size).times(*rule).over(rule->divisor));
        divisor = 1;
      } else {
        accumulate(total, operand->widened(graph(), node.size).times(*rule));
        divisor = rule->divisor;
      }
    }
    // The derivative of what may have overflowed may overflow too.
    return total ? MaybeDerivative(total->over(divisor).speculative_if(node.op == Op::AssumeFinite)) : std::nullopt;
  }

  const Program& program_;
  Speculation speculation_;
  Rewriter primal_;
  std::vector<MaybeDerivative> tangents_;
};

}  // namespace

Program jvp(const Program& program, Speculation speculation) { return ForwardMode(program, speculation).run(); }

}  // namespace vecfuse::ir

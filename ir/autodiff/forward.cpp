// Forward mode: each node's tangent from its operands' tangents.

#include <algorithm>
#include <map>
#include <stdexcept>

#include "ir/autodiff/autodiff.hpp"
#include "ir/autodiff/derivative.hpp"
#include "ir/autodiff/routines.hpp"
#include "ir/vector/closure.hpp"
#include "ir/vector/rewrite.hpp"

namespace vecfuse::ir {
namespace {

class ForwardMode {
 public:
  ForwardMode(const Program& program, Speculation speculation)
      : program_(program), speculation_(speculation), primal_(program), tangents_(program.nodes.size()) {}

  ForwardMode(const Program& body, const RoutineUse& use, std::span<const Value> arguments, MaybeValues seeds)
      : program_(body),
        speculation_(inside_body(use.speculation)),
        primal_(body, use.graph, arguments),
        tangents_(body.nodes.size()),
        seeds_(std::move(seeds)) {}

  Program run() {
    sweep();
    const auto& [name, node] = program_.outputs.front();
    graph().output(name, primal_[node]);
    graph().output("jvp", broadcast(graph(), tangents_[node] ? tangents_[node]->result() : 0, program_[node].size));
    return graph().finish();
  }

  Linearised run_body() {
    sweep();
    Linearised outputs{primal_.outputs(), {}};
    for (const auto& [name, node] : program_.outputs)
      outputs.tangents.push_back(tangents_[node] ? std::optional(dense_tangent(node)) : std::nullopt);
    return outputs;
  }

 private:
  Graph& graph() { return primal_.graph(); }

  // Tangents follow their values at once, which keeps both short-lived in a long loop body.
  void sweep() {
    primal_.run([this](NodeId id) {
      const Node& node = program_[id];
      if (node.op == Op::External) return external(id);
      if (node.op == Op::Result && routines_.contains(node.args[0])) {
        const auto& [value, tangent] = routines_.at(node.args[0])[node.result()];
        tangents_[id] = tangent;
        return value;
      }
      const Value result = primal_.copy(id);
      graph().exactness = Exactness::Free;
      if (node.varies && node.op != Op::Pair) tangents_[id] = tangent(node, result);
      return result;
    });
  }

  Value external(NodeId id) {
    const std::vector<NodeId> operands = operands_of(program_, program_[id]);
    RoutineUse use{graph(), routine_of(graph().program(), program_[id]), primal_.all(operands), {}, speculation_};
    MaybeValues given;
    MaybeDerivative history;
    for (const NodeId operand : operands) {
      const MaybeDerivative& tangent = tangents_[operand];
      use.is_active.push_back(tangent.has_value());
      given.push_back(tangent ? std::optional(dense_tangent(operand)) : std::nullopt);
      if (tangent) history = history ? history->merged(*tangent) : *tangent;
    }
    if (!history) return primal_.copy(id);
    graph().exactness = Exactness::Free;
    const auto [values, tangents] =
        std::visit([&](const auto& work) { return push_forward(work, use, given); }, use.routine.work);
    for (std::size_t k = 0; k < values.size(); ++k) {
      const std::optional<Value>& tangent = tangents[k];
      routines_[id].emplace_back(values[k],
                                 tangent ? MaybeDerivative(leaving_routine(*tangent, use, *history)) : std::nullopt);
    }
    return {};
  }

  Value dense_tangent(NodeId id) {
    return broadcast(graph(), tangents_[id] ? tangents_[id]->value() : 0, program_[id].size);
  }

  MaybeDerivative tangent(const Node& node, Value result) {
    if (node.op == Op::Input && program_.is_body) {
      const std::optional<Value>& given = seeds_[node.input()];
      return given ? MaybeDerivative(Derivative(*given, speculation_).entering_body()) : std::nullopt;
    }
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
      if (program_[node.args[k]].op == Op::Input && !program_.is_body) rule->saturates = false;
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
  MaybeValues seeds_;                                                          ///< Of a body, by input.
  std::map<NodeId, std::vector<std::pair<Value, MaybeDerivative>>> routines_;  ///< By External, its results.
};

}  // namespace

Program jvp(const Program& program, Speculation speculation) { return ForwardMode(program, speculation).run(); }

Linearised inline_jvp(const RoutineUse& use, std::span<const Value> arguments, const MaybeValues& tangents) {
  const Program body = import_body(use.graph, use.routine.body.value());
  return ForwardMode(body, use, arguments, tangents).run_body();
}

}  // namespace vecfuse::ir

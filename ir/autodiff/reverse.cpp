// Reverse mode: each node's adjoint passed back to its operands, last node first.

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

/// The adjoint of a slice: a part of its source's adjoint.
struct Part {
  Size offset;
  Derivative adjoint;
};

class ReverseMode {
 public:
  ReverseMode(const Program& program, Speculation speculation)
      : program_(program), speculation_(speculation), primal_(program), adjoints_(program.nodes.size()) {
    for (const Node& node : program.nodes) is_active_.push_back(node.varies);
    copy_values();
  }

  ReverseMode(const Program& body, const RoutineUse& use, std::span<const Value> arguments,
              const std::vector<bool>& is_active)
      : program_(body),
        speculation_(inside_body(use.speculation)),
        primal_(body, use.graph, arguments),
        adjoints_(body.nodes.size()),
        is_active_(active_nodes(body, is_active)) {
    copy_values();
  }

  Graph& graph() { return primal_.graph(); }
  Value objective() { return primal_[program_.outputs.front().node]; }

  /// By input of a body.
  MaybeValues pull_back_body(const MaybeValues& cotangents) {
    for (std::size_t k = 0; k < cotangents.size(); ++k) {
      if (const std::optional<Value>& cotangent = cotangents[k])
        accumulate(adjoints_[program_.outputs[k].node], Derivative(*cotangent, speculation_).entering_body());
    }
    const std::uint32_t line = graph().line;
    MaybeValues adjoints;
    for (const MaybeDerivative& adjoint : sweep()) {
      const SizeId size = program_.inputs[adjoints.size()].size;
      adjoints.push_back(adjoint ? std::optional(broadcast(graph(), adjoint->value(), size)) : std::nullopt);
    }
    graph().line = line;
    return adjoints;
  }

  /// The cotangent of the first output, as a flat vector over the parameters.
  Value pull_back(Value cotangent) {
    adjoints_[program_.outputs.front().node] = Derivative(cotangent, speculation_);
    const std::vector<MaybeDerivative> of_input = sweep();
    std::vector<Value> gradient;
    graph().line = 0;  // What follows belongs to no line.
    for (std::size_t k = 0; k < of_input.size(); ++k) {
      const Input& input = program_.inputs[k];
      if (input.role != Input::Role::Param) continue;
      gradient.push_back(broadcast(graph(), of_input[k] ? of_input[k]->result() : 0, input.size));
    }
    return gradient.empty() ? zeros(0) : join(graph(), gradient);
  }

 private:
  /// A call of a routine that has active operands.
  struct Recorded {
    RoutineUse use;
    Values results;  ///< With the residuals.
    MaybeValues cotangents;
    MaybeDerivative history{};
  };

  void copy_values() {
    primal_.run([this](NodeId id) {
      const Node& node = program_[id];
      if (node.op == Op::Result && routines_.contains(node.args[0]))
        return routines_.at(node.args[0]).results[node.result()];
      if (node.op != Op::External || !is_active_[id]) return primal_.copy(id);
      const std::vector<NodeId> operands = operands_of(program_, node);
      RoutineUse use{graph(), routine_of(graph().program(), node), primal_.all(operands), {}, speculation_};
      for (const NodeId operand : operands) use.is_active.push_back(is_active_[operand]);
      graph().exactness = Exactness::Free;
      Values results = std::visit([&](const auto& work) { return with_residuals(work, use); }, use.routine.work);
      routines_.emplace(id, Recorded{use, std::move(results), MaybeValues(use.routine.results.size())});
      return Value();
    });
  }

  /// Gives the adjoints by input.
  std::vector<MaybeDerivative> sweep() {
    std::vector<MaybeDerivative> of_input(program_.inputs.size());
    for (NodeId id = program_.node_count(); id-- > 0;) {
      const Node& node = program_[id];
      graph().line = node.line;
      add_parts(id);
      if (routines_.contains(id)) external(id);
      if (!adjoints_[id] || !is_active_[id]) continue;
      if (node.op == Op::Input) {
        of_input[node.input()] = adjoints_[id];
      } else if (is_elementwise(node.op)) {
        elementwise(id);
      } else {
        transpose(id);
      }
    }
    return of_input;
  }

  void external(NodeId id) {
    const Recorded& call = routines_.at(id);
    if (!call.history) return;
    const MaybeValues adjoints =
        std::visit([&](const auto& work) { return ir::pull_back(work, call.use, call.results, call.cotangents); },
                   call.use.routine.work);
    const std::vector<NodeId> operands = operands_of(program_, program_[id]);
    for (std::size_t k = 0; k < operands.size(); ++k) {
      if (const std::optional<Value>& adjoint = adjoints[k])
        pass_to(operands[k], leaving_routine(*adjoint, call.use, *call.history), program_[operands[k]].size);
    }
  }

  Value zeros(const Size& size) { return broadcast(graph(), 0, graph().size_id(size)); }
  Size length(SizeId size) { return graph().program().sizes[size]; }

  /// A scalar operand of vector work gets the sum over the rows.
  void pass_to(NodeId operand, const Derivative& adjoint, SizeId rows) {
    if (!is_active_[operand]) return;
    if (program_[operand].size == rows) return accumulate(adjoints_[operand], adjoint);
    accumulate(adjoints_[operand], is_elementwise(program_[operand].op) ? adjoint.summed_in_range() : adjoint.summed());
  }

  void elementwise(NodeId id) {
    const Node& node = program_[id];
    const Application application{node.op, primal_.operand(node, 0), primal_.operand(node, 1), primal_.operand(node, 2),
                                  primal_[id]};
    const bool is_quotient = node.op == Op::Div && !node.is_scalar() && is_active_[node.args[0]];
    for (std::size_t k = 0; k < info(node.op).arity; ++k) {
      if (!is_active_[node.args[k]]) continue;
      auto rule = partial(application, k);
      if (!rule) continue;
      // No slope follows that it would hide.
      if (program_[node.args[k]].op == Op::Input && !program_.is_body) rule->saturates = false;
      const Derivative& adjoint = *adjoints_[id];
      pass_to(node.args[k], is_quotient && k == 1 ? divisor_adjoint(adjoint, *rule) : adjoint.pulled_through(*rule),
              node.size);
    }
  }

  /// Divides first, as for the dividend's adjoint, so that one division serves both. That must not overflow, nor
  /// underflow where a large quotient would make up for it.
  Derivative divisor_adjoint(const Derivative& adjoint, const Partial& rule) const {
    const bool is_scalar = size_of(rule.divisor) == kScalar;
    // Behind a guard, rows that count for nothing could fail the assumptions on every call.
    if (adjoint.guarded() || !(is_scalar ? speculation_.moves_factors : speculation_.shares_divisions))
      return adjoint.pulled_through(rule);
    const Derivative shared = adjoint.over(rule.divisor).speculative_if(true);
    if (is_scalar) return shared.times(rule);
    return shared.mapped([&](Value core) { return assume_moderate(core, rule.factor); }).times(rule);
  }

  void transpose(NodeId id) {
    const Node& node = program_[id];
    const Derivative adjoint = *adjoints_[id];
    const NodeId source = node.args[0];
    const SizeId size = program_[source].size;
    const auto by = [&](Op op, bool guarded = false) {
      return [&, op, guarded](Value v) {
        return make(graph(), {.op = op, .size = size, .payload = guarded}, v, primal_.operand(node, 1));
      };
    };
    const auto pass = [&](const Derivative& term) { pass_to(source, term, size); };
    switch (node.op) {
      case Op::Broadcast: return pass_to(source, adjoint, node.size);
      case Op::Sum: return pass(adjoint.widened(graph(), size));
      case Op::Gather:
        // Some elements may go unread. And `sink_gathers` may have put a factor of each row after this sum.
        return pass(adjoint.mapped(by(Op::ScatterAdd)).guarded_if(true).speculative_if(speculation_.moves_factors));
      case Op::ScatterAdd: return pass(adjoint.mapped(by(Op::Gather)));
      case Op::Cumsum: return pass(adjoint.mapped(by(Op::ReverseCumsum)));
      case Op::ReverseCumsum: return pass(adjoint.mapped(by(Op::Cumsum)));
      case Op::MatVec:
      case Op::VecMat: {
        const Op transposed = node.op == Op::MatVec ? Op::VecMat : Op::MatVec;
        return pass(
            adjoint.through_matrix([&](Value v, bool guarded) { return by(transposed, guarded)(v); }, node.guarded()));
      }
      case Op::Maximum: {
        const Partial shares = slope_of_maximum(primal_[source], primal_[id]);
        return pass(adjoint.over(shares.divisor).widened(graph(), size).times(shares));
      }
      case Op::Result: {
        Recorded& call = routines_.at(source);
        call.cotangents[node.result()] = broadcast(graph(), adjoint.value(), node.size);
        call.history = call.history ? call.history->merged(adjoint) : adjoint;
        return;
      }
      case Op::Slice: parts_[source].push_back({length(node.offset()), adjoint}); return;
      case Op::Concat: {
        Size offset;
        for (const NodeId part : node.operands()) {
          const SizeId part_size = program_[part].size;
          pass_to(part, adjoint.with(slice_at(adjoint.value(), offset, part_size)), part_size);
          offset = offset + length(part_size);
        }
        return;
      }
      default: throw std::logic_error("no transpose for " + std::string(info(node.op).name));
    }
  }

  /// Pads the adjoints of a vector's slices with zeros. Parts that cannot overlap share one padded vector, so taking
  /// k elements costs k stores and not k vectors.
  void add_parts(NodeId id) {
    const auto found = parts_.find(id);
    if (found == parts_.end()) return;
    std::vector<Part>& parts = found->second;
    std::ranges::stable_sort(parts, {},
                             [](const Part& part) { return std::pair(part.offset.terms(), part.offset.constant()); });

    struct Layer {
      std::vector<Value> pieces;
      Size end;
    };
    const auto pad_to = [this](Layer& layer, const Size& position) {
      if (position != layer.end) layer.pieces.push_back(zeros(position - layer.end));
    };
    std::vector<Layer> layers;
    // By the names in its end, and then by the number: of those with the same names, only the first need be tried.
    std::map<std::vector<Size::Term>, std::multimap<std::int64_t, std::size_t>> by_end;
    const auto take_layer_for = [&](const Size& offset) {
      for (auto& [terms, alike] : by_end) {
        if (!alike.empty() && never_negative(offset - layers[alike.begin()->second].end))
          return alike.extract(alike.begin()).mapped();
      }
      layers.emplace_back();
      return layers.size() - 1;
    };
    Derivative history = parts.front().adjoint.guarded_if(true);
    for (const Part& part : parts) {
      history = history.merged(part.adjoint);
      const std::size_t taken = take_layer_for(part.offset);
      Layer& layer = layers[taken];
      pad_to(layer, part.offset);
      layer.pieces.push_back(part.adjoint.value());
      layer.end = part.offset + length(size_of(layer.pieces.back()));
      by_end[layer.end.terms()].emplace(layer.end.constant(), taken);
    }
    const SizeId size = program_[id].size;
    for (Layer& layer : layers) {
      pad_to(layer, length(size));
      accumulate(adjoints_[id], history.with(broadcast(graph(), join(graph(), layer.pieces), size)));
    }
    parts_.erase(found);
  }

  const Program& program_;
  Speculation speculation_;
  Rewriter primal_;
  std::vector<MaybeDerivative> adjoints_;
  std::map<NodeId, std::vector<Part>> parts_;
  std::vector<bool> is_active_;  ///< By node.
  std::map<NodeId, Recorded> routines_;
};

}  // namespace

Program gradient(const Program& program, Speculation speculation) {
  ReverseMode mode(program, speculation);
  mode.graph().output(program.outputs.front().name, mode.objective());
  mode.graph().output("gradient", mode.pull_back(1));
  return mode.graph().finish();
}

Program vjp(const Program& program, Speculation speculation) {
  ReverseMode mode(program, speculation);
  Graph& graph = mode.graph();
  const Value cotangent = graph.declare(
      {.name = "cotangent", .role = Input::Role::Seed, .size = size_of(mode.objective()), .offset = graph.size_id(0)});
  graph.output("vjp", mode.pull_back(cotangent));
  return graph.finish();
}

MaybeValues inline_vjp(const RoutineUse& use, std::span<const Value> arguments, const std::vector<bool>& is_active,
                       const MaybeValues& cotangents) {
  const Program body = import_body(use.graph, use.routine.body.value());
  return ReverseMode(body, use, arguments, is_active).pull_back_body(cotangents);
}

}  // namespace vecfuse::ir

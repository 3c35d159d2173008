#include "ir/vector/exactness.hpp"

#include <algorithm>
#include <cmath>

#include "ir/vector/facts.hpp"
#include "ir/vector/routine.hpp"

namespace vecfuse::ir {
namespace {

/// A backward analysis: each node passes on to its operands what it needs of them.
class Demands {
 public:
  explicit Demands(const Program& program) : program_(program), facts_(infer_facts(program)) {
    for (const Node& node : program.nodes) {
      needs_.push_back(node.exactness);
      const auto has_one = [this](NodeId operand) { return has_scalar_power_[operand]; };
      has_scalar_power_.push_back(is_function(node.op) ? node.op == Op::Pow && node.varies && node.is_scalar()
                                                       : std::ranges::any_of(node.operands(), has_one));
    }
  }

  std::vector<Exactness> run() {
    for (NodeId id = program_.node_count(); id-- > 0;) {
      if (program_[id].op == Op::External && routine_of(program_, program_[id]).body) {
        demand_for_body(id);
        continue;
      }
      if (needs_[id] == Free) continue;
      demand_for_edges(program_[id]);
      if (needs_[id] == Edges) continue;
      needs_[id] = std::max(needs_[id], least_that_serves(id));
      demand_for_result(program_[id], needs_[id]);
    }
    keep_quotients();
    std::ranges::replace(needs_, Edges, Free);
    return std::move(needs_);
  }

 private:
  using enum Exactness;

  void demand(NodeId id, Exactness need) { needs_[id] = std::max(needs_[id], need); }
  bool is_non_negative(NodeId id) const { return facts_[id].sign == Facts::Sign::NonNegative; }

  void demand_for_body(NodeId id) {
    const std::vector<NodeId> operands = operands_of(program_, program_[id]);
    const Program body = with_demands(routine_of(program_, program_[id]), needs_[id]);
    const std::vector<Exactness> needs = exactness_needed(body);
    for (NodeId inner = 0; inner < body.node_count(); ++inner)
      if (body[inner].op == Op::Input) demand(operands[body[inner].input()], needs[inner]);
  }

  /// A function of equal numbers on both sides could come out as two different numbers.
  bool functions_differ(NodeId a, NodeId b) const {
    const auto [least, most] = std::minmax(facts_[a].functions, facts_[b].functions);
    // A scalar's power may be multiplied out, as a vector's is, or else be the C library's, as that of data is.
    if (has_scalar_power_[a] || has_scalar_power_[b]) return least != Facts::Functions::None;
    return least == Facts::Functions::Scalar && most == Facts::Functions::Vector;
  }

  /// One is a function, and the other a bound for it that the user may have computed with the C library.
  bool bounds_function(NodeId a, NodeId b) const {
    const auto is_vector = [this](NodeId id) { return facts_[id].functions == Facts::Functions::Vector; };
    return is_vector(a) != is_vector(b) && to_compare_with(is_vector(a) ? b : a) == Library;
  }

  /// All code for a function agrees on where it is 0, 1 or infinite.
  Exactness to_compare_with(NodeId other) const {
    if (program_[other].op != Op::Constant) return Library;
    const double bound = std::abs(program_[other].constant());
    if (bound == 0) return Sign;
    if (std::isinf(bound)) return Free;
    return bound == 1 ? Rounding : Library;
  }

  void demand_for_edges(const Node& node) {
    const auto [a, b, unused] = node.args;
    if (has_trait(node.op, kCompares)) {
      demand(a, to_compare_with(b));
      return demand(b, to_compare_with(a));
    }
    switch (node.op) {
      case Op::Min:
      case Op::Max: {
        const Exactness most = functions_differ(a, b) ? Library : Rounding;
        demand(a, std::min(to_compare_with(b), most));
        return demand(b, std::min(to_compare_with(a), most));
      }
      case Op::Select:
      case Op::Abs:
      case Op::Sqrt:
      case Op::Log:
      case Op::Log2:
      case Op::Log10:
      case Op::Log1mexp: return demand(a, Sign);
      // It compares with every whole number.
      case Op::Floor: return demand(a, Library);
      case Op::Div: return demand(b, Sign);
      case Op::Xlogy:
      case Op::Lbeta: demand(a, Sign); return demand(b, Sign);
      case Op::Pow:
        // An infinite exponent tells 1 from its neighbours.
        demand(a, program_[b].op == Op::Constant && std::isfinite(program_[b].constant()) ? Sign : Rounding);
        return demand(b, is_non_negative(a) ? Sign : Rounding);
      case Op::Log1p: return demand(a, is_non_negative(a) ? Free : Rounding);
      case Op::Lgamma:
      case Op::Polygamma: return demand(a, is_non_negative(a) ? Sign : Rounding);
      case Op::Logit:
      case Op::Maximum: return demand(a, Rounding);
      default:
        // A function that is not known here may have edges anywhere.
        if (!is_function(node.op) || has_trait(node.op, kNoEdges)) return;
        for (const NodeId operand : node.operands()) demand(operand, Rounding);
    }
  }

  /// The sign of terms that can cancel depends on every bit of them.
  Exactness least_that_serves(NodeId id) const {
    const Node& node = program_[id];
    const auto [a, b, unused] = node.args;
    const Exactness all_bits = node.varies ? Rounding : Library;
    const bool can_cancel = facts_[id].sign == Facts::Sign::Unknown;
    switch (node.op) {
      case Op::Add:
      case Op::AddTerm:
      case Op::Sub:
        if (!can_cancel) break;
        return functions_differ(a, b) || (node.op == Op::Sub && bounds_function(a, b)) ? Library : all_bits;
      case Op::Div:
        if (needs_[id] == Rounding && (functions_differ(a, b) || bounds_function(a, b))) return Library;
        break;
      default:
        if (can_cancel && !has_trait(node.op, kExactSign)) return all_bits;
    }
    return needs_[id] == Sign ? Sign : all_bits;
  }

  void demand_for_result(const Node& node, Exactness need) {
    if (has_trait(node.op, kCompares)) return;
    switch (node.op) {
      case Op::Exp:
      case Op::Erfc:
      case Op::Ndtr:
      case Op::Logistic:
      case Op::Softplus: return demand(node.args[0], need == Sign ? Free : need);
      case Op::WithPartial: return demand(node.args[0], need);
      case Op::Select:
      case Op::AssumeAtBind: demand(node.args[1], need); return demand(node.args[2], need);
      default:
        for (const NodeId operand : node.operands()) demand(operand, need);
    }
  }

  /// A quotient that the user sees, or adds to something as in `t / T - 1`, stays a division. Its operands are free.
  void keep_quotients() {
    const auto keep = [this](NodeId id) {
      if (program_[id].op == Op::Div) demand(id, Rounding);
    };
    for (const Output& output : program_.outputs) keep(output.node);
    for (const Node& node : program_.nodes) {
      if (node.exactness != Free && (node.op == Op::Add || node.op == Op::Sub))
        std::ranges::for_each(node.operands(), keep);
    }
  }

  const Program& program_;
  std::vector<Facts> facts_;
  std::vector<Exactness> needs_;
  std::vector<bool> has_scalar_power_;  ///< By node: among the outermost functions behind it.
};

}  // namespace

std::vector<Exactness> exactness_needed(const Program& program) { return Demands(program).run(); }

Program with_demands(const Routine& routine, Exactness of_results) {
  Program body = routine.body.value();
  const auto raise = [&body](std::size_t output, Exactness need) {
    Exactness& has = body.nodes[body.outputs[output].node].exactness;
    return need > Exactness::Edges && std::exchange(has, std::max(has, need)) < need;
  };
  for (std::size_t k = 0; k < body.outputs.size(); ++k) raise(k, of_results);
  const Scan* scan = std::get_if<Scan>(&routine.work);
  for (bool has_changed = scan != nullptr; std::exchange(has_changed, false);) {
    const std::vector<Exactness> needs = exactness_needed(body);
    for (NodeId id = 0; id < body.node_count(); ++id)
      if (body[id].op == Op::Input && body[id].input() < scan->states)
        has_changed |= raise(body[id].input(), needs[id]);
  }
  return body;
}

}  // namespace vecfuse::ir

// The derivatives of a host function are further calls of the host. There are two orders of them, which is all that
// forward mode over reverse mode takes.

#include <stdexcept>

#include "ir/autodiff/routines.hpp"
#include "ir/vector/fold.hpp"
#include "ir/vector/host_function.hpp"

namespace vecfuse::ir {
namespace {

using Rule = HostCall::Rule;
using Positions = std::vector<std::size_t>;

/// A value for some of the arguments.
struct Direction {
  Positions positions;
  Values values;
};

/// `values` are those of the arguments at `positions`.
Direction present(const Positions& positions, std::span<const std::optional<Value>> values) {
  Direction direction;
  for (std::size_t k = 0; k < positions.size(); ++k) {
    if (!values[k]) continue;
    direction.positions.push_back(positions[k]);
    direction.values.push_back(*values[k]);
  }
  return direction;
}

/// Makes the derivatives at one point.
class Derivatives {
 public:
  Derivatives(const HostCall& host, const RoutineUse& use, Value y)
      : host_(host),
        graph_(use.graph),
        point_(use.operands.begin(), use.operands.begin() + std::ssize(host.shapes) - 1) {
    point_.push_back(y);
  }

  Values vjp(const Positions& active, Value cotangent) const {
    return call_rule(Rule::Vjp, "vjp", {active, {cotangent}}, {}, active);
  }
  Values jvp(const Direction& tangents) const { return call_rule(Rule::Jvp, "jvp", {}, tangents, {host_.arity()}); }
  Values hvp(const Positions& active, Value cotangent, const Direction& tangents) const {
    return call_rule(Rule::Hvp, "hvp", {active, {cotangent}}, tangents, active);
  }
  Values second_jvp(const Direction& weights, const Direction& tangents) const {
    return call_rule(Rule::SecondJvp, "second jvp", weights, tangents, {host_.arity()});
  }

 private:
  /// The results are as long as the parts of the point at `like`.
  Values call_rule(Rule rule, const std::string& name, const Direction& active, const Direction& moved,
                   const Positions& like) const {
    Routine routine{name + " of " + host_.function->name,
                    {},
                    HostCall{host_.function, host_.shapes, rule, active.positions, moved.positions}};
    for (const std::size_t k : like) routine.results.push_back(length_of(graph_.program(), size_of(point_[k])));
    Values operands = point_;
    for (const Direction* each : {&active, &moved})
      operands.insert(operands.end(), each->values.begin(), each->values.end());
    return call(graph_, std::move(routine), operands);
  }

  const HostCall& host_;
  Graph& graph_;
  Values point_;  ///< The arguments and the value.
};

void add_to(MaybeValues& totals, const Values& terms) {
  for (std::size_t k = 0; k < terms.size(); ++k) totals[k] = totals[k] ? *totals[k] + terms[k] : terms[k];
}

}  // namespace

Linearised push_forward(const HostCall& host, const RoutineUse& use, const MaybeValues& tangents) {
  Positions all;
  for (std::size_t k = 0; k < host.arity(); ++k) all.push_back(k);
  const Direction of_point = present(all, tangents);
  const bool moves = !of_point.values.empty();
  Linearised whole{use.plain_results(), MaybeValues(use.routine.results.size())};
  const Derivatives at(host, use, host.rule == Rule::Value ? whole.values[0] : use.operands[host.arity()]);

  // A first derivative is linear in the operands that follow the point.
  const std::size_t linear = host.arity() + 1;
  if (host.rule == Rule::Value) {
    add_to(whole.tangents, at.jvp(of_point));
  } else if (host.rule == Rule::Vjp) {
    if (moves) add_to(whole.tangents, at.hvp(host.active, use.operands[linear], of_point));
    if (const std::optional<Value>& of_cotangent = tangents[linear])
      add_to(whole.tangents, at.vjp(host.active, *of_cotangent));
  } else if (host.rule == Rule::Jvp) {
    const std::span weights = std::span(use.operands).subspan(linear);
    if (moves) add_to(whole.tangents, at.second_jvp({host.moved, {weights.begin(), weights.end()}}, of_point));
    const Direction of_weights = present(host.moved, std::span(tangents).subspan(linear));
    if (!of_weights.values.empty()) add_to(whole.tangents, at.jvp(of_weights));
  } else {
    throw std::logic_error("a host function has no third derivative");
  }
  return whole;
}

MaybeValues pull_back(const HostCall& host, const RoutineUse& use, const Values& results,
                      const MaybeValues& cotangents) {
  if (host.rule != Rule::Value) throw std::logic_error("a host function's derivative has no reverse mode");
  Positions active;
  for (std::size_t k = 0; k < host.arity(); ++k)
    if (use.is_active[k]) active.push_back(k);
  const Values found = Derivatives(host, use, results[0]).vjp(active, cotangents[0].value());
  MaybeValues adjoints(host.arity());
  for (std::size_t k = 0; k < active.size(); ++k) adjoints[active[k]] = found[k];
  return adjoints;
}

}  // namespace vecfuse::ir

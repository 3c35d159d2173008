#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/autodiff/autodiff.hpp"
#include "ir/vector/routine.hpp"

// The derivative rules of routines. They are written in routines and vector ops, so they can be differentiated again.
// A zero in a tangent or a cotangent must hide whatever it is multiplied by, since its branch may not be taken.
namespace vecfuse::ir {

/// Nothing stands for zeros.
using MaybeValues = std::vector<std::optional<Value>>;

/// A call that is being differentiated.
struct RoutineUse {
  Graph& graph;
  const Routine& routine;
  Values operands;
  std::vector<bool> is_active;  ///< By operand: whether it has a tangent, or needs an adjoint.
  Speculation speculation;

  Values plain_results() const { return call(graph, routine, operands); }
};

struct Linearised {
  Values values;
  MaybeValues tangents;
};

// Forward mode: the results and their tangents, from those of the operands.
Linearised push_forward(const Dense& dense, const RoutineUse& use, const MaybeValues& tangents);
Linearised push_forward(const Scan& scan, const RoutineUse& use, const MaybeValues& tangents);
Linearised push_forward(const Ode& ode, const RoutineUse& use, const MaybeValues& tangents);
Linearised push_forward(const HostCall& host, const RoutineUse& use, const MaybeValues& tangents);

// Reverse mode, on the way forward: the results, and after them any residuals that the way back needs.
inline Values with_residuals(const auto& /*work*/, const RoutineUse& use) { return use.plain_results(); }
Values with_residuals(const Scan& scan, const RoutineUse& use);
Values with_residuals(const Ode& ode, const RoutineUse& use);

// On the way back: the adjoints of the operands, from what `with_residuals` gave and the cotangents of the results.
MaybeValues pull_back(const Dense& dense, const RoutineUse& use, const Values& results, const MaybeValues& cotangents);
MaybeValues pull_back(const Scan& scan, const RoutineUse& use, const Values& results, const MaybeValues& cotangents);
MaybeValues pull_back(const Ode& ode, const RoutineUse& use, const Values& results, const MaybeValues& cotangents);
MaybeValues pull_back(const HostCall& host, const RoutineUse& use, const Values& results,
                      const MaybeValues& cotangents);

// A body and its derivative, written into the graph of a use.

Linearised inline_jvp(const RoutineUse& use, std::span<const Value> arguments, const MaybeValues& tangents);
/// Gives the adjoints of the arguments that are active.
MaybeValues inline_vjp(const RoutineUse& use, std::span<const Value> arguments, const std::vector<bool>& is_active,
                       const MaybeValues& cotangents);

/// By node of a body: whether its derivative may depend on those of these inputs.
std::vector<bool> active_nodes(const Program& body, const std::vector<bool>& active_inputs);
/// A body's checks could not leave it, so it assumes only what the results of the whole program show.
inline Speculation inside_body(Speculation outside) { return {.finite_values = outside.finite_values}; }

}  // namespace vecfuse::ir

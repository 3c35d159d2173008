#pragma once

#include <cstddef>
#include <optional>

#include "diagnosis/trace.hpp"

namespace vecfuse::api {

/// An element of an operation at which reverse mode has a finite adjoint, and passes on one that is not.
struct NonFinitePartial {
  NodeId node;
  std::size_t position;
  double slope;    ///< Its own partial derivative.
  double adjoint;  ///< Of its result.
};

/// The one behind an element of the objective's gradient that is not finite. Forward mode misses it if the operand's
/// tangent is 0. There is none if finite adjoints overflow in their sum.
std::optional<NonFinitePartial> find_non_finite_partial(const DependenceGraph& graph, Trace& trace,
                                                        std::size_t flat_position);

}  // namespace vecfuse::api

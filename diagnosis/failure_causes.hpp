#pragma once

#include <optional>
#include <string>

#include "diagnosis/element_record.hpp"

// Why an ode or a function of matrices has failed, where its operands are finite.
namespace vecfuse::api {

/// A clause, or nothing. The trace is at the operation, and its derivatives are at fault if `in_derivative` is true.
std::string find_cause(const DependenceGraph& graph, const Trace& trace, Element element, bool in_derivative);

/// What the ode logged in a mode of differentiation, as a cause.
std::string in_larger_system(const std::string& failure);

/// An ode that can be solved by itself, but not beside the derivatives of this mode, and whose failure reaches the
/// objective. The record is that of its frame's first element.
std::optional<ElementRecord> find_failed_sensitivities(const DependenceGraph& graph, Trace& trace, Mode mode);

}  // namespace vecfuse::api

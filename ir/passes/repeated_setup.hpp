#pragma once

#include "ir/plan/backend.hpp"

// Work on data alone that is done again whenever that data is replaced.
namespace vecfuse::ir {

/// The positions of the outputs that depend on any of these inputs.
std::vector<std::size_t> outputs_reading(const Program& program, const InputSet& inputs);

/// Some outputs of a setup plan without rounds, planned for speed: on a target that fuses, they get the vector code
/// that a call would.
Plan plan_repeated_setup(const Plan& setup, std::span<const std::size_t> outputs, const Target& target);

}  // namespace vecfuse::ir

#pragma once

#include <cstddef>

#include "ir/vector/program.hpp"

// For programs with very many outputs, where a pass over the whole program for each would take quadratic time.
namespace vecfuse::api {

/// What ir::only_output gives, without a look at the nodes that the output does not reach.
ir::Program output_alone(const ir::Program& program, std::size_t output);

/// The first output, and then runs of the others as one vector each.
ir::Program join_outputs(const ir::Program& program);

}  // namespace vecfuse::api

#pragma once

#include "ir/program.hpp"

// Transforms from program to program. lower.cpp lists them in the order that they run.
namespace vecfuse::ir {

// Differentiation. Each takes the program's first output and drops the others; derivatives are with respect to the
// flat parameter vector. Results are ordinary programs, which can be differentiated again.

/// Outputs: the value, and its derivative along a direction that becomes the program's seed.
Program jvp(const Program& program);
/// Output: a cotangent of the value, which becomes the program's seed, pulled back to the parameters.
Program vjp(const Program& program);
/// Outputs: the value, which must be a scalar, and its gradient.
Program gradient(const Program& program);

Program only_output(Program program, std::size_t output);

/// Moves invariant factors, and the terms of `add_term`, out of sums.
Program factor_sums(const Program& program);

/// Replaces the compound ops by primitives.
Program expand_compounds(const Program& program);

/// Fuses multiplications into additions and sums and, if asked, multiplies where a loop would divide by an invariant.
Program contract(const Program& program, bool reciprocals);

/// `setup` computes what depends on data alone. `rest` gets the outputs of that, in order, as further inputs.
struct Hoisted {
  Program setup;
  Program rest;
};
Hoisted hoist_data_work(const Program& program);

}  // namespace vecfuse::ir

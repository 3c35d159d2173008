#pragma once

#include "ir/program.hpp"
#include "ir/variant.hpp"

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

/// Replaces each Shortcut by its quick form if its condition is among these inputs, and else by its general one.
Program take_shortcuts(Program program, const InputSet& holding);

/// Turns f(v[g]) into f(v)[g] for these indices, so that f runs once for each group and not for each row.
Program sink_gathers(Program program, const InputSet& repeating);
/// The indices for which that changes anything.
InputSet sinkable_indices(const Program& program);

/// Moves invariant factors, and the terms of `add_term`, out of sums.
Program factor_sums(const Program& program);

/// Sums the logarithms in a sum of softplus or logaddexp apart, for a back end that makes one product of them.
Program split_log_sums(const Program& program);

/// Replaces the compound ops by primitives.
Program expand_compounds(const Program& program);

/// Computes most library functions of vectors by plain operations, and selects the call's result only for arguments
/// that those do not cover. For a back end that skips a call whose result no lane selects.
Program inline_calls(const Program& program);

/// Fuses multiplications into additions and sums and, if asked, multiplies where a loop would divide by an invariant.
Program contract(const Program& program, bool reciprocals);

/// `setup` computes what depends on data alone. `rest` gets the outputs of that, in order, as further inputs.
struct Hoisted {
  Program setup;
  Program rest;
};
Hoisted hoist_data_work(const Program& program);

}  // namespace vecfuse::ir

#pragma once

#include "ir/autodiff/autodiff.hpp"
#include "ir/vector/exactness.hpp"

// Transforms from program to program. pipeline.cpp lists them in the order that they run.
namespace vecfuse::ir {

/// Gives each node the exactness that it needs. Later passes hand it on, and respect it.
Program mark_exact_work(Program program);

Program only_output(Program program, std::size_t output);

/// Replaces each AssumeAtBind by its quick form if its condition is among these inputs, and else by its general one.
Program resolve_bind_assumptions(const Program& program, const InputSet& true_conditions);

/// Turns f(v[g]) into f(v)[g] for these indices, so that f runs once for each group and not for each row.
Program sink_gathers(Program program, const InputSet& many_to_one);
/// The indices for which that changes anything.
InputSet sinkable_indices(const Program& program);

/// Moves the terms of `add_term` out of sums, and invariant factors too if it may.
Program factor_sums(const Program& program, Speculation speculation = {});

/// Sums the logarithms of the softplus and logaddexp terms of a sum apart, so that they can become a LogProduct.
Program split_log_sums(const Program& program);

/// Replaces the compound ops by primitives.
Program expand_compounds(const Program& program);

/// Drops the results of scans that nothing reads, and then the states, rows and work that only those needed.
Program prune_scans(Program program);

/// Computes most library functions of vectors by plain operations, and selects the call's result only for arguments
/// that those do not cover. For a back end that takes SelectOrCall, and `fuses` if its MulAdd rounds only once.
Program inline_calls(const Program& program, bool fuses);

/// Has the C library compute the elementary functions whose exactness is Library.
Program call_library(const Program& program);

/// Multiplies where a loop would divide by an invariant, and assumes that the reciprocal is finite.
Program use_reciprocals(const Program& program);

/// Replaces the assumptions, if there are any, by a last output that is finite only if all of them hold.
Program collect_assumptions(Program program, bool fuse);

/// Fuses multiplications into additions and sums and, where each op is a pass of its own, into a negated quotient.
Program contract(const Program& program, bool fuse);

/// Makes the two ops that stand for two nodes each, where nothing else uses the inner one. No other pass knows them.
///   LogProduct(x) is Sum(Log1pUnit(x)), to be computed as the logarithm of a product.
///   SelectOrCall is a Select whose last operand is a library call, to be made only if some lane selects it.
Program select_instructions(Program program);

/// `setup` computes what depends on data alone. `rest` gets the outputs of that, in order, as further inputs.
struct Hoisted {
  Program setup;
  Program rest;
};
Hoisted hoist_data_work(const Program& program);

}  // namespace vecfuse::ir

#pragma once

#include <string>

#include "ir/plan/plan.hpp"
#include "tests/support/harness.hpp"

// What the compiler chooses for a data set, so that a test of an optimisation can assert that it was applied.
namespace vecfuse::test {

/// The plan that a workspace of such a model would run.
ir::Plan chosen_plan(const Program& program, const Options& options, const Data& data, Mode mode = Mode::Gradient,
                     std::size_t output = 0);

/// Such as `strips g, conflicting h, long N`. Conditions have no names, so they are `conditions hold`.
std::string describe_variant(const ir::Plan& plan);

/// How often a call computes the op for each row.
int count_in_loops(const ir::Plan& plan, ir::Op op);

}  // namespace vecfuse::test

#pragma once

#include "vecfuse/diagnose.hpp"

namespace vecfuse::api {

/// The evaluation's model with each ode solved so accurately that it is smooth enough for finite differences.
Model bind_with_tight_odes(const Evaluation& evaluation);

/// The largest rtol or atol of the program's odes, or 0 if it has none.
double loosest_tolerance(const Program& program);

}  // namespace vecfuse::api

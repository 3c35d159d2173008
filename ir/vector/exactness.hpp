#pragma once

#include <vector>

#include "ir/vector/program.hpp"

namespace vecfuse::ir {

/// By node: how exact it must be for the comparisons, ties and edges of domains that it feeds.
std::vector<Exactness> exactness_needed(const Program& program);

/// A routine's body, whose outputs are marked with what its results need, and what the next step needs of its states.
Program with_demands(const Routine& routine, Exactness of_results);

}  // namespace vecfuse::ir

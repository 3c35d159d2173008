#pragma once

#include <functional>
#include <string>

#include "ir/plan/plan.hpp"

// Programs whose rows of one size name are split across ranks.
//
// All other values are the same on every rank, so work on them is done by each and counted once. A reduction over the
// split rows is summed across the ranks before anything uses it. Differentiation needs to know nothing of this.
namespace vecfuse::ir {

/// The size name for the rows of all ranks together.
std::string on_all_ranks(const std::string& split);

/// Throws Error, with the source line, for what needs the rows in one place.
void require_splittable(const Program& program, const std::string& split);

/// Cuts the program into as few rounds as its reductions allow, and plans each part.
using Planner = std::function<Plan(const Program&)>;
Plan make_split_plan(const Program& program, const std::string& split, const Planner& planner);

}  // namespace vecfuse::ir

#pragma once

#include <string>

#include "ir/plan/plan.hpp"

// A compiled program in its author's terms: names, sizes and source lines. Each gives indented lines.
namespace vecfuse::ir {

/// A line for each result of a setup program that `user` needs, with the work behind it.
std::string summarise_setup(const Program& setup, const Program& user);

/// What each stage loops over, reads and writes.
std::string summarise_stages(const Plan& plan);

}  // namespace vecfuse::ir

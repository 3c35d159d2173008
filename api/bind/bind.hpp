#pragma once

#include <vector>

#include "api/bind/resolved_inputs.hpp"
#include "ir/array/graph.hpp"
#include "ir/plan/backend.hpp"
#include "vecfuse/data.hpp"

// Checks a user's arrays against a program, and copies them into the layout that back ends read.
// Every fault throws an Error that names the input.
namespace vecfuse::api {

using ir::Inputs;
using ir::SizeValues;

/// `otherwise` has values for names that the data may leave open.
SizeValues resolve_sizes(const ir::Signature& signature, const ResolvedInputs& data, const SizeValues& otherwise = {});

/// Only those that the data settles.
SizeValues known_sizes(const ir::Signature& signature, const ResolvedInputs& data);

/// By input, with nulls for those that do not come from data.
Inputs copy_inputs(const ir::Signature& signature, const SizeValues& sizes, const ResolvedInputs& data);

std::vector<double> flatten_parameters(const ir::Signature& signature, const SizeValues& sizes,
                                       std::span<const Grouping> groupings, const Data& given);

/// Throws Error if the program depends on the order of groups for which the data states none.
void require_stated_order(const array::Graph& graph, const Grouping& grouping);

/// Throws std::bad_alloc, with the size that is to blame, unless the plan's results and scratch fit in memory.
void require_memory(const ir::Plan& plan, const SizeValues& sizes);

}  // namespace vecfuse::api

#pragma once

#include <vector>

#include "api/bind/resolved_inputs.hpp"
#include "ir/array/graph.hpp"
#include "ir/plan/backend.hpp"
#include "vecfuse/data.hpp"

// Checks a user's arrays against a program. Every fault throws an Error that names the input.
namespace vecfuse::api {

using ir::Inputs;
using ir::SizeValues;

/// `otherwise` has values for names that the data may leave open.
SizeValues resolve_sizes(const array::Interface& interface, const ResolvedInputs& data,
                         const SizeValues& otherwise = {});

/// Only those that the data settles.
SizeValues known_sizes(const array::Interface& interface, const ResolvedInputs& data);

/// The input's array, with the right lengths. As in CmdStan, one that has no elements may be left out.
const Array& checked_array(const array::Interface& interface, const SizeValues& sizes, const array::Declaration& input,
                           const ResolvedInputs& data);

/// For the position of a value that is no whole number in range.
[[noreturn]] void refuse_index(const array::Interface& interface, const SizeValues& sizes, const Given& index,
                               std::size_t position);

/// The free numbers in the order of the flat vector; or the constrained values, each row by row.
std::vector<double> flatten_parameters(const array::Graph& graph, const SizeValues& sizes,
                                       std::span<const Grouping> groupings, const Data& given,
                                       bool are_constrained = false);
/// The position row by row, for one that goes through the last two axes column by column.
std::size_t from_columns(std::span<const std::size_t> shape, std::size_t position);

/// Throws Error if the program depends on the order of groups for which the data states none.
void require_stated_order(const array::Graph& graph, const Grouping& grouping);

/// Throws std::bad_alloc, with the size that is to blame, unless the plan's results and scratch fit in memory.
void require_memory(const ir::Plan& plan, const SizeValues& sizes);

}  // namespace vecfuse::api

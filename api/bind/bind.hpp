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

struct CopiedInputs {
  Inputs inputs;  ///< With nulls for those that do not come from data.
  ir::InputSet not_finite;
};
CopiedInputs copy_inputs(const ir::Signature& signature, const SizeValues& sizes, const ResolvedInputs& data);

/// The input's array, with the right lengths. As in CmdStan, one that has no elements may be left out.
const Array& checked_array(const ir::Signature& signature, const SizeValues& sizes, const ir::Input& input,
                           const ResolvedInputs& data);

/// Stops at the first value that is no whole number in range, and gives how many it wrote.
std::size_t write_index(std::span<const double> values, int from, std::int64_t extent, ir::BoundIndex* entries);
/// For the position at which that stopped.
[[noreturn]] void refuse_index(const ir::Signature& signature, const SizeValues& sizes, const Given& index,
                               std::size_t position);

void write_matrix(std::span<const double> row_major, std::int64_t columns, double* panels);

std::vector<double> flatten_parameters(const ir::Signature& signature, const SizeValues& sizes,
                                       std::span<const Grouping> groupings, const Data& given);

/// Throws Error if the program depends on the order of groups for which the data states none.
void require_stated_order(const array::Graph& graph, const Grouping& grouping);

/// Throws std::bad_alloc, with the size that is to blame, unless the plan's results and scratch fit in memory.
void require_memory(const ir::Plan& plan, const SizeValues& sizes);

}  // namespace vecfuse::api

#pragma once

#include "ir/specialise/rewrites/row_work.hpp"
#include "ir/specialise/rewrites/summand.hpp"

namespace vecfuse::ir {

/// The sum over one row of each class of equal ones, weighted by the class's total of the summand's data factors.
/// Nothing unless that halves the rows.
std::optional<Value> merge_equal_rows(const Summand& summand, BoundData& data, RowWork& rows);

/// The same for a ScatterAdd of `a` by the index `b`.
std::optional<Value> merge_equal_rows(const Node& reduction, Value a, Value b, BoundData& data, RowWork& rows);

}  // namespace vecfuse::ir

#pragma once

#include <string>
#include <string_view>

#include "ir/math/op.hpp"
#include "opencl-backend/runtime/context.hpp"

// Pieces of OpenCL C 1.2.
namespace vecfuse::opencl {

/// What every program starts with: the types `real` and `reals` (a vector of the style's lanes), and the functions that
/// share out rows and add up lanes and work-groups.
std::string prelude(const Style& style);

/// A `real`, exact to the precision, whatever the locale.
std::string literal(double number, Precision precision);

/// What a reduction starts from, in either precision.
std::string identity_literal(ir::Op reduction);

/// An elementwise op on variables that are all of one type, `real` or `reals`.
std::string expression(ir::Op op, std::string_view type, std::string_view a, std::string_view b = {},
                       std::string_view c = {});

}  // namespace vecfuse::opencl

#pragma once

#include <string>

#include "tests/support/harness.hpp"

// Checks of known results on every CPU strategy.
namespace vecfuse::test {

/// Entry by entry, by relative error, so that 0 must be 0.
void check_entries(const Vector& actual, const Vector& expected);

/// The value, and the gradient by reverse mode and (where it is finite) by forward mode. No gradient: no check of it.
void check_program(const std::string& text, const Data& data, const Vector& x, double value, const Vector& gradient);

/// An expression in x and y as scalars, as vectors, and as a vector with a scalar.
void check_expression(const std::string& expression, double x, double y, double value, const Vector& slopes = {});

}  // namespace vecfuse::test

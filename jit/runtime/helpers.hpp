#pragma once

#include <cstdint>

#include "ir/math/evaluate.hpp"

// The functions that generated code calls.
namespace vecfuse::jit::runtime {

/// The three operands lie `lanes` apart, and the results replace the first.
void apply_to_lanes(ir::ScalarFunction function, double* operands, std::int64_t lanes, std::int64_t count);

void clear(double* array, std::int64_t count);

/// Copies the rows from `begin` to `end`, which may be negative.
void copy_rows(double* to, const double* from, std::int64_t begin, std::int64_t end);

/// Other threads see streaming stores in order only after this.
void finish_streaming();

/// As an ir::ScalarFunction. libm's takes three times as long as its log.
double log1p(double x, double unused, double also_unused);

}  // namespace vecfuse::jit::runtime

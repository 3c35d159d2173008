#pragma once

#include <cstddef>
#include <vector>

// Tests of square matrices, which go row by row. A pivot that is lost in rounding counts as 0, since the factorisation
// that failed may have rounded another way.
namespace vecfuse::numeric {

/// The rows of the largest leading block that is positive definite. Only the lower triangle is read.
std::size_t positive_rows(std::vector<double> matrix, std::size_t rows);

bool is_singular(std::vector<double> matrix, std::size_t rows);

}  // namespace vecfuse::numeric

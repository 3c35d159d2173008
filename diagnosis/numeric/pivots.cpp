#include "diagnosis/numeric/pivots.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace vecfuse::numeric {
namespace {

double rounding(std::size_t rows) { return 4 * static_cast<double>(rows) * std::numeric_limits<double>::epsilon(); }

}  // namespace

std::size_t positive_rows(std::vector<double> matrix, std::size_t rows) {
  for (std::size_t i = 0; i < rows; ++i) {
    double* row = &matrix[i * rows];
    for (std::size_t j = 0; j <= i; ++j) {
      const double* other = &matrix[j * rows];
      double rest = row[j];
      for (std::size_t k = 0; k < j; ++k) rest -= row[k] * other[k];
      if (j == i && !(rest > rounding(rows) * std::abs(row[i]))) return i;
      row[j] = j == i ? std::sqrt(rest) : rest / other[j];
    }
  }
  return rows;
}

bool is_singular(std::vector<double> matrix, std::size_t rows) {
  std::vector<double> largest(rows);  // By column.
  for (std::size_t k = 0; k < matrix.size(); ++k) largest[k % rows] = std::max(largest[k % rows], std::abs(matrix[k]));
  const auto row = [&](std::size_t i) { return matrix.data() + i * rows; };
  for (std::size_t k = 0; k < rows; ++k) {
    std::size_t pivot = k;
    for (std::size_t i = k + 1; i < rows; ++i) pivot = std::abs(row(i)[k]) > std::abs(row(pivot)[k]) ? i : pivot;
    if (std::abs(row(pivot)[k]) <= rounding(rows) * largest[k]) return true;
    if (pivot != k) std::swap_ranges(row(k), row(k + 1), row(pivot));
    for (std::size_t i = k + 1; i < rows; ++i) {
      const double factor = row(i)[k] / row(k)[k];
      for (std::size_t j = k + 1; j < rows; ++j) row(i)[j] -= factor * row(k)[j];
    }
  }
  return false;
}

}  // namespace vecfuse::numeric

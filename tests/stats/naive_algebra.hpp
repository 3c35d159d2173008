#pragma once

#include <cstddef>
#include <vector>

// Dense algebra in the plainest loops, by other algorithms than the product's where there is a choice.
namespace vecfuse::test::naive {

/// A vector is a column, and a scalar has one entry.
struct Matrix {
  Matrix(std::size_t row_count, std::size_t column_count)
      : rows(row_count), columns(column_count), values(row_count * column_count) {}

  double& operator()(std::size_t i, std::size_t j) { return values[i * columns + j]; }
  double operator()(std::size_t i, std::size_t j) const { return values[i * columns + j]; }

  std::size_t rows;
  std::size_t columns;
  std::vector<double> values;
};

Matrix tabulate(std::size_t rows, std::size_t columns, auto entry) {
  Matrix result(rows, columns);
  for (std::size_t i = 0; i < rows; ++i)
    for (std::size_t j = 0; j < columns; ++j) result(i, j) = entry(i, j);
  return result;
}

Matrix operator*(const Matrix& a, const Matrix& b);
Matrix operator-(const Matrix& a, const Matrix& b);
Matrix transpose(const Matrix& a);
Matrix lower(const Matrix& a);
Matrix upper(const Matrix& a);
/// From the lower triangle.
Matrix symmetric(const Matrix& a);
double trace(const Matrix& a);

Matrix cholesky(const Matrix& a);
/// These two go by Givens rotations.
Matrix solve(Matrix a, Matrix b);
double log_determinant(Matrix a);
Matrix inverse(const Matrix& a);

struct Eigensystem {
  Matrix values;
  Matrix vectors;
};

/// By Jacobi's method.
Eigensystem eigh(Matrix a);

}  // namespace vecfuse::test::naive

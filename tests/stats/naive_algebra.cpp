#include "tests/stats/naive_algebra.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace vecfuse::test::naive {
namespace {

using std::size_t;

void rotate_rows(Matrix& m, size_t p, size_t q, double cosine, double sine) {
  double* first = m.values.data() + p * m.columns;
  double* second = m.values.data() + q * m.columns;
  for (size_t j = 0; j < m.columns; ++j) {
    const double old = first[j];
    first[j] = cosine * old + sine * second[j];
    second[j] = cosine * second[j] - sine * old;
  }
}

void triangulate(Matrix& a, Matrix& b) {
  for (size_t k = 0; k < a.rows; ++k) {
    for (size_t i = k + 1; i < a.rows; ++i) {
      const double angle = std::atan2(a(i, k), a(k, k));
      rotate_rows(a, k, i, std::cos(angle), std::sin(angle));
      rotate_rows(b, k, i, std::cos(angle), std::sin(angle));
    }
  }
}

Matrix identity(size_t order) {
  return tabulate(order, order, [](size_t i, size_t j) { return i == j; });
}

}  // namespace

Matrix operator*(const Matrix& a, const Matrix& b) {
  Matrix product(a.rows, b.columns);
  for (size_t i = 0; i < a.rows; ++i) {
    double* row = product.values.data() + i * b.columns;
    for (size_t k = 0; k < a.columns; ++k) {
      const double factor = a(i, k);
      const double* terms = b.values.data() + k * b.columns;
      for (size_t j = 0; j < b.columns; ++j) row[j] += factor * terms[j];
    }
  }
  return product;
}

Matrix operator-(const Matrix& a, const Matrix& b) {
  return tabulate(a.rows, a.columns, [&](size_t i, size_t j) { return a(i, j) - b(i, j); });
}

Matrix transpose(const Matrix& a) {
  return tabulate(a.columns, a.rows, [&](size_t i, size_t j) { return a(j, i); });
}

Matrix lower(const Matrix& a) {
  return tabulate(a.rows, a.columns, [&](size_t i, size_t j) { return j <= i ? a(i, j) : 0; });
}

Matrix upper(const Matrix& a) { return transpose(lower(transpose(a))); }

Matrix symmetric(const Matrix& a) {
  return tabulate(a.rows, a.columns, [&](size_t i, size_t j) { return j <= i ? a(i, j) : a(j, i); });
}

double trace(const Matrix& a) {
  double sum = 0;
  for (size_t i = 0; i < a.rows; ++i) sum += a(i, i);
  return sum;
}

Matrix cholesky(const Matrix& a) {
  Matrix rest = a;
  Matrix factor(a.rows, a.rows);
  for (size_t k = 0; k < a.rows; ++k) {
    for (size_t i = k; i < a.rows; ++i) factor(i, k) = rest(i, k) / std::sqrt(rest(k, k));
    for (size_t i = k + 1; i < a.rows; ++i)
      for (size_t j = k + 1; j <= i; ++j) rest(i, j) -= factor(i, k) * factor(j, k);
  }
  return factor;
}

Matrix solve(Matrix a, Matrix b) {
  triangulate(a, b);
  for (size_t i = a.rows; i-- > 0;) {
    for (size_t j = 0; j < b.columns; ++j) {
      for (size_t k = i + 1; k < a.rows; ++k) b(i, j) -= a(i, k) * b(k, j);
      b(i, j) /= a(i, i);
    }
  }
  return b;
}

double log_determinant(Matrix a) {
  Matrix none(a.rows, 0);
  triangulate(a, none);
  double sum = 0;
  for (size_t i = 0; i < a.rows; ++i) sum += std::log(std::abs(a(i, i)));
  return sum;
}

Matrix inverse(const Matrix& a) { return solve(a, identity(a.rows)); }

Eigensystem eigh(Matrix a) {
  constexpr int kSweeps = 7;
  const size_t order = a.rows;
  Matrix rows = identity(order);
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (size_t p = 0; p < order; ++p) {
      for (size_t q = p + 1; q < order; ++q) {
        if (std::abs(a(p, q)) < 1e-20) continue;
        const double angle = 0.5 * std::atan(2 * a(p, q) / (a(p, p) - a(q, q)));
        const double cosine = std::cos(angle);
        const double sine = std::sin(angle);
        rotate_rows(rows, p, q, cosine, sine);
        rotate_rows(a, p, q, cosine, sine);
        for (size_t i = 0; i < order; ++i) {
          const double old = a(i, p);
          a(i, p) = cosine * old + sine * a(i, q);
          a(i, q) = cosine * a(i, q) - sine * old;
        }
      }
    }
  }
  std::vector<size_t> ranked(order);
  std::iota(ranked.begin(), ranked.end(), 0);
  std::ranges::sort(ranked, {}, [&](size_t k) { return a(k, k); });
  const auto entry = [&](size_t i, size_t j) {
    const double* vector = &rows(ranked[j], 0);
    return vector[i] *
           std::copysign(1, *std::ranges::max_element(vector, vector + order, {}, [](double x) { return x * x; }));
  };
  return {tabulate(order, 1, [&](size_t i, size_t) { return a(ranked[i], ranked[i]); }), tabulate(order, order, entry)};
}

}  // namespace vecfuse::test::naive

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "stats/constraints.hpp"

namespace vecfuse::stats {
namespace {

using Kind = Constraint::Kind;
using Numbers = std::span<const double>;

double sum_of(Numbers value) { return std::accumulate(value.begin(), value.end(), 0.0); }
double norm(Numbers value) { return std::sqrt(std::inner_product(value.begin(), value.end(), value.begin(), 0.0)); }

/// Coordinates in the Helmert basis, which a constant added to every element does not change.
void to_helmert(Numbers value, std::span<double> free) {
  double before = 0;
  for (std::size_t k = 1; k < value.size(); ++k) {
    const auto count = static_cast<double>(k);
    before += value[k - 1];
    free[k - 1] = (before - count * value[k]) / std::sqrt(count * (count + 1));
  }
}

std::string from_simplex(Numbers value, std::span<double> free) {
  if (std::ranges::min(value) <= 0) return fmt::format("must be positive, but has {}", std::ranges::min(value));
  if (std::abs(sum_of(value) - 1) > kConstraintTolerance)
    return fmt::format("must sum to 1, but sums to {}", sum_of(value));
  std::vector<double> logs(value.size());
  std::ranges::transform(value, logs.begin(), [](double x) { return std::log(x); });
  to_helmert(logs, free);
  return {};
}

std::string from_ordered(Numbers value, std::span<double> free, bool is_positive) {
  for (std::size_t k = 0; k < value.size(); ++k) {
    if (k == 0 && is_positive && value[0] <= 0) return fmt::format("must be positive, but has {}", value[0]);
    if (k > 0 && value[k] <= value[k - 1])
      return fmt::format("must be increasing, but has {} after {}", value[k], value[k - 1]);
    free[k] = k == 0 && !is_positive ? value[0] : std::log(value[k] - (k == 0 ? 0 : value[k - 1]));
  }
  return {};
}

std::size_t order_of(Numbers square) { return static_cast<std::size_t>(std::lround(std::sqrt(square.size()))); }

/// atanh of the partial correlation in a row of a Cholesky factor, without the difference 1 - z^2.
double free_correlation(Numbers row, std::size_t column) {
  return std::asinh(row[column] / norm(row.subspan(column + 1)));
}

std::string triangle_fault(Numbers row, std::size_t i) {
  if (i >= row.size()) return {};
  if (norm(row.subspan(i + 1)) != 0) return fmt::format("must be lower triangular, but row {} is not", i);
  if (row[i] <= 0) return fmt::format("must have a positive diagonal, but has {} in row {}", row[i], i);
  return {};
}

std::string from_cholesky_factor(Numbers value, std::span<double> free) {
  const std::size_t order = order_of(value);
  auto next = free.begin();
  for (std::size_t i = 0; i < order; ++i) {
    const Numbers row = value.subspan(i * order, order);
    if (std::string fault = triangle_fault(row, i); !fault.empty()) return fault;
    if (std::abs(norm(row) - 1) > kConstraintTolerance)
      return fmt::format("must have rows of length 1, but row {} has length {}", i, norm(row));
    for (std::size_t j = 0; j < i; ++j) *next++ = free_correlation(row, j);
  }
  return {};
}

std::string from_covariance_factor(Numbers value, std::span<double> free) {
  // Only the entries above the diagonal are not free.
  std::size_t columns = 1;
  while (columns * (columns - 1) / 2 < value.size() - free.size()) ++columns;
  auto next = free.begin();
  for (std::size_t i = 0; i < value.size() / columns; ++i) {
    const Numbers row = value.subspan(i * columns, columns);
    if (std::string fault = triangle_fault(row, i); !fault.empty()) return fault;
    for (std::size_t j = 0; j < columns && j <= i; ++j) *next++ = j == i ? std::log(row[j]) : row[j];
  }
  return {};
}

/// Makes the Cholesky factor in an array of zeros, or says why there is none.
std::string factorise(Numbers value, std::span<double> factor) {
  const std::size_t order = order_of(value);
  const auto at = [order](std::size_t i, std::size_t j) { return i * order + j; };
  for (std::size_t i = 0; i < order; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      const double scale = std::sqrt(std::abs(value[at(i, i)])) * std::sqrt(std::abs(value[at(j, j)]));
      if (std::abs(value[at(i, j)] - value[at(j, i)]) > kConstraintTolerance * scale)
        return fmt::format("must be symmetric, but has {} at [{}, {}] and {} opposite", value[at(i, j)], i, j,
                           value[at(j, i)]);
      double rest = value[at(i, j)];
      for (std::size_t k = 0; k < j; ++k) rest -= factor[at(i, k)] * factor[at(j, k)];
      if (j == i && !(rest > 0)) return fmt::format("must be positive definite, but is not from row {} on", i);
      factor[at(i, j)] = j == i ? std::sqrt(rest) : rest / factor[at(j, j)];
    }
  }
  return {};
}

std::string from_symmetric(Numbers value, std::span<double> free, bool is_correlation) {
  std::vector<double> factor(value.size());
  if (std::string fault = factorise(value, factor); !fault.empty()) return fault;
  if (!is_correlation) return from_covariance_factor(factor, free);
  const std::size_t order = order_of(value);
  auto next = free.begin();
  for (std::size_t j = 0; j < order; ++j) {
    if (std::abs(value[j * (order + 1)] - 1) > kConstraintTolerance)
      return fmt::format("must have a diagonal of 1, but has {} in row {}", value[j * (order + 1)], j);
    for (std::size_t i = j + 1; i < order; ++i)
      *next++ = free_correlation(Numbers(factor).subspan(i * order, order), j);
  }
  return {};
}

}  // namespace

std::optional<double> unconstrain(double value, double lower, double upper) {
  if (!(value > lower && value < upper)) return std::nullopt;
  if (std::isinf(lower)) return std::isinf(upper) ? value : std::log(upper - value);
  return std::log(value - lower) - (std::isinf(upper) ? 0 : std::log(upper - value));
}

std::string unconstrain(Kind kind, Numbers value, std::span<double> free) {
  if (const auto bad = std::ranges::find_if_not(value, [](double x) { return std::isfinite(x); }); bad != value.end())
    return fmt::format("must be finite, but has {}", *bad);
  switch (kind) {
    case Kind::Simplex: return from_simplex(value, free);
    case Kind::Ordered:
    case Kind::PositiveOrdered: return from_ordered(value, free, kind == Kind::PositiveOrdered);
    case Kind::CholeskyFactorCorr: return from_cholesky_factor(value, free);
    case Kind::CorrMatrix:
    case Kind::CovMatrix: return from_symmetric(value, free, kind == Kind::CorrMatrix);
    case Kind::CholeskyFactorCov: return from_covariance_factor(value, free);
    case Kind::SumToZero:
      if (std::abs(sum_of(value)) > kConstraintTolerance * std::max(1.0, norm(value)))
        return fmt::format("must sum to 0, but sums to {}", sum_of(value));
      to_helmert(value, free);
      return {};
    case Kind::UnitVector:
      if (std::abs(norm(value) - 1) > kConstraintTolerance)
        return fmt::format("must have length 1, but has length {}", norm(value));
      break;
    case Kind::None: break;
  }
  std::ranges::copy(value, free.begin());
  return {};
}

}  // namespace vecfuse::stats

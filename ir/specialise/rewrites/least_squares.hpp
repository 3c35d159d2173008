#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ir/specialise/rewrites/row_classes.hpp"

// Compresses a weighted sum of squared residuals, for any coefficients, into triangular factors.
//
// The residuals are `X b + known`, or `X (b - centre) + e`, where `e` are those of a rough fit. The QR factorisation of
// [X e] gives rows [R c] whose squares have the same sum. Sums of squares and products would cancel, and so would R b
// near the fit if there were no centre. Nothing is solved with R but that fit, so its rank does not matter.
namespace vecfuse::ir {

/// A column of X: the product of the sign and whichever of the others are there.
struct Regressor {
  std::optional<Column> entries{};
  const double* factors = nullptr;
  double sign = 1;
  double coefficient = 0;  ///< Of a known term.
};

struct Regression {
  std::vector<Regressor> local;   ///< Each class of rows has its own coefficients for these.
  std::vector<Regressor> shared;  ///< All rows have the same for these.
  std::vector<Regressor> known;
  const RowClasses* classes = nullptr;
  const double* weights = nullptr;
  /// Whether what a class's own coefficients cannot explain joins that of the others. If not, nothing is shared.
  bool pools = true;
};

/// A dense table of numbers, row by row.
struct Table {
  Table(std::size_t rows, std::size_t columns) : columns(columns), numbers(rows * columns) {}
  double* operator[](std::size_t row) { return numbers.data() + row * columns; }
  const double* operator[](std::size_t row) const { return numbers.data() + row * columns; }

  std::size_t columns;
  std::vector<double> numbers;
};

/// The rows [R c] are in units of `unit`, and the first entry that is not 0 moves right from each to the next.
struct Factors {
  /// For each class, a row for each local column, and one more if the regression does not pool. The columns are the
  /// local ones, the shared ones, and c.
  std::size_t rows_of_class;
  Table local;
  Table local_centres;  ///< By class.
  /// A row for each shared column, and one more. The columns are the shared ones, and c.
  Table shared;
  std::vector<double> shared_centre;

  /// 1, or a power of two near a residual of the fit if those are tiny. A call assumes that the factor of a sum is
  /// moderate, which the reciprocal of their variance would not be.
  double unit = 1;
  /// How many times as large the terms are as the residuals of the fit. Not finite if those are 0.
  double cancellation = 0;
  /// The same for the most that the terms can be, for any coefficients, beside their sum. It is not finite if there are
  /// local columns, or if the shared ones are collinear.
  double worst_cancellation = 0;
};

/// Nothing if the data is not finite, is too large or too small to square, or is so near to collinear that a centre
/// would cost digits far from it.
std::optional<Factors> factorise(const Regression& regression);

}  // namespace vecfuse::ir

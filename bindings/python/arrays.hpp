#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <optional>
#include <span>

#include "vecfuse/data.hpp"

// NumPy arrays, through NumPy's own C API: nanobind's ndarray alone would cost more than a small model's gradient.
namespace vecfuse::python {

namespace nb = nanobind;

/// Must be called before anything else here.
void import_numpy();

/// A new array, and its memory to fill.
struct Result {
  explicit Result(std::span<const std::size_t> shape);
  explicit Result(std::size_t length) : Result(std::span(&length, 1)) {}

  /// The array, or a float if it has no axes.
  nb::object unwrapped() const;

  nb::object array;
  std::span<double> values;
};

/// A call's argument. An array of doubles is used in place; all else goes through `_arrays`.
class Argument {
 public:
  /// A vector, whose length the library checks.
  Argument(const char* name, nb::handle given);
  Argument(const char* name, nb::handle given, std::span<const std::size_t> shape);

  std::span<const double> values() const { return values_; }

 private:
  nb::object converted_;
  std::span<const double> values_;
};

/// Room for the values of an input, for when they come as other numbers than contiguous doubles.
class Conversion {
 public:
  explicit Conversion(std::span<const std::size_t> shape);

  /// The values of a NumPy array of numbers with that shape, or of a float for a scalar. Nothing for all else.
  std::optional<std::span<const double>> read(nb::handle given) const;

 private:
  nb::object room_;
};

/// A copy of what `_tables.read_all` returns: by name, an array of doubles, its defect as a string, or either with
/// labels.
Data to_data(const nb::dict& arrays);
/// The inverse, for arrays of numbers and of labels.
nb::dict to_entries(const Data& data);

}  // namespace vecfuse::python

#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace vecfuse {

namespace io {
struct Provenance;
}

/// A scalar or an array from the user. Indices and sizes are given as doubles too.
///
///     Data data{{"J", 2.0}, {"y", std::vector{0.5, 1.5}}, {"X", Array(2, 2, {1, 0, 0, 1})}};
struct Array {
  Array(double scalar = 0) : values{scalar} {}
  Array(std::vector<double> vector) : shape{vector.size()}, values(std::move(vector)) {}
  Array(std::size_t rows, std::size_t columns, std::vector<double> row_major)
      : shape{rows, columns}, values(std::move(row_major)) {}
  Array(std::vector<std::size_t> lengths, std::vector<double> row_major)
      : shape(std::move(lengths)), values(std::move(row_major)) {}

  /// Labels, as the entries of an index or as the levels of a size (docs/files.md).
  static Array labels(const std::vector<std::string>& labels);
  /// The entries of a vector, or the rows of a matrix, each for the group with that label.
  static Array by_label(const std::vector<std::string>& labels, Array values);

  std::vector<std::size_t> shape;  ///< Empty for a scalar.
  std::vector<double> values;
  std::string origin;  ///< Where it came from, such as a file's name, for messages.
  /// Why a reader could not make numbers of it, if so. That is an error only for a program that uses the array.
  std::string defect;
  /// What is known beyond the numbers, such as rows and labels. Null for plain numbers made in code.
  std::shared_ptr<const io::Provenance> provenance;
};

/// Arrays by name: a program's data, or the values of its parameters.
using Data = std::map<std::string, Array>;

/// Of the numbers in a table. Once it is stated, the other mark may part thousands.
enum class DecimalMark : char { Unstated = 0, Point = '.', Comma = ',' };

}  // namespace vecfuse

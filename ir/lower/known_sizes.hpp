#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "ir/array/graph.hpp"

namespace vecfuse::ir {

/// Of one array.
inline constexpr std::int64_t kMostPieces = 64;
/// An axis of up to this length is unrolled beside any other, and in a body even alone.
inline constexpr std::int64_t kAlwaysShort = 8;
/// An array of up to so many elements has no flat axis.
inline constexpr std::int64_t kMostScalars = 16;
/// Data times a matrix of up to so many columns is that many products with a vector.
inline constexpr std::int64_t kMostProducts = 256;

/// Such a product is one op of the vector IR, whatever the sizes are.
bool is_data_times_vector(const array::Graph& graph, const array::Node& node);

/// What lowering may ask about the values of sizes. It notes each answer, so that the result can serve all data that
/// would give the same ones.
class KnownSizes {
 public:
  /// The names that `values` lacks are taken to be large. So is `split`, whose value differs from rank to rank.
  KnownSizes(SizeValues values, std::string split) : values_(std::move(values)), split_(std::move(split)) {}

  /// Makes numbers of the names in the short axes of the graph's arrays, so that those can be unrolled.
  void fix_short_axes(const array::Graph& graph);
  bool has_fixed() const { return !fixed_.empty(); }
  Size fixed(const Size& size) const { return has_fixed() ? size.with(fixed_) : size; }

  bool is_at_least(const Size& size, const Size& bound);
  /// Whether code for each position along an axis is worth its time to compile, beside axes of so many elements.
  bool is_short(std::int64_t length, const Size& others);

  /// The answers so far, each as a size that must not be negative.
  const std::vector<Size>& assumptions() const { return assumptions_; }
  bool satisfies(const std::vector<Size>& assumptions) const;

 private:
  std::int64_t value_of(const Size& size) const;
  /// False if it is longer, or not known.
  bool fix(const Size& length, std::int64_t longest);
  void assume(const Size& room);

  SizeValues values_;
  std::string split_;
  std::map<std::string, Size> fixed_;
  std::set<std::int64_t> worked_along_;  ///< The lengths of axes that are reduced, or the like, beside others.
  std::vector<Size> assumptions_;
};

}  // namespace vecfuse::ir

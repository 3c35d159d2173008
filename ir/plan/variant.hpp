#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <vector>

#include "ir/vector/program.hpp"

namespace vecfuse::ir {

/// Positions in Signature::inputs.
using InputSet = std::set<std::size_t>;

InputSet inputs_read(const Program& program);

/// What the code of an entry point is made to suit in a data set. Only `holding` must be true of the data; the rest
/// changes nothing but speed and the order of sums.
struct Variant {
  InputSet holding{};    ///< Conditions of Shortcut ops that hold.
  InputSet repeating{};  ///< Indices with many rows for each element that they point to.
  InputSet steady{};    ///< Indices whose entries mostly repeat from one vector of rows to the next. See row_order.hpp.
  InputSet uniform{};   ///< Other indices, whose entries are mostly the same throughout a vector of rows.
  InputSet clashing{};  ///< Unsteady indices into few elements, whose neighbouring rows are often equal.
  std::set<SizeId> long_sizes{};  ///< Those of more than one block of rows.
  bool streams = false;           ///< The results are too large for the caches.
  bool infinite_data = false;     ///< Some is not finite, so that a plan that assumed otherwise would always fall back.

  friend bool operator==(const Variant&, const Variant&) = default;
};

/// What a variant can decide for a program with one output.
struct Choices {
  std::set<SizeId> row_counts;
  InputSet conditions;
  InputSet indices;
  InputSet sinkable;  ///< The indices whose gathers `sink_gathers` would move.
  /// The sizes with indices whose rows may be put in any order: no parameter, result, slice or scan shows it.
  std::map<SizeId, std::vector<std::size_t>> reorderable;

  /// The variant that most real data gets.
  Variant likeliest() const;
};

Choices list_choices(const Program& program);

}  // namespace vecfuse::ir

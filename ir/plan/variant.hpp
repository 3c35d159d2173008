#pragma once

#include <cstddef>
#include <set>

#include "ir/vector/program.hpp"

namespace vecfuse::ir {

/// What the code of an entry point is made to suit in a data set. Only `true_conditions` must be true of the data; the
/// rest changes nothing but speed and the order of sums.
struct Variant {
  InputSet true_conditions{};     ///< Conditions of AssumeAtBind ops that hold.
  InputSet many_to_one{};         ///< Indices with many rows for each element that they point to.
  InputSet strip_invariant{};     ///< Indices whose entries mostly repeat from one vector of rows to the next. See
                                  ///< row_order.hpp.
  InputSet uniform{};             ///< Other indices, whose entries are mostly the same throughout a vector of rows.
  InputSet conflicting{};         ///< Other indices into few elements, whose neighbouring rows are often equal.
  std::set<SizeId> long_sizes{};  ///< Those of more than one block of rows.
  bool streams = false;           ///< The results are too large for the caches.
  bool infinite_data = false;     ///< Some is not finite, so that a plan that assumed otherwise would always fall back.
  /// Inputs that may be overwritten between calls, so that Code::make_resident must read nothing off them.
  InputSet changing{};

  friend bool operator==(const Variant&, const Variant&) = default;
};

}  // namespace vecfuse::ir

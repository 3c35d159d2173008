#pragma once

#include <map>
#include <set>
#include <vector>

#include "ir/plan/variant.hpp"

namespace vecfuse::ir {

/// What a variant can decide for a program with one output.
struct Choices {
  std::set<SizeId> row_counts;
  InputSet conditions;
  InputSet indices;
  InputSet sinkable;  ///< The indices whose gathers `sink_gathers` would move.
  /// The sizes with indices whose rows may be put in any order: no parameter, result, slice or scan shows it.
  std::map<SizeId, std::vector<std::size_t>> reorderable;
  bool has_row_functions = false;  ///< Such as `exp`, beside which writing the results takes little time.
  InputSet changing;               ///< Inputs that may be replaced, so that no choice goes by their values.

  /// The variant that most real data gets.
  Variant likeliest() const;
};

Choices list_choices(const Program& program, const InputSet& changing = {});

}  // namespace vecfuse::ir

#pragma once

#include <cstdint>
#include <vector>

#include "ir/plan/backend.hpp"

namespace vecfuse::jit {

/// For how many vectors of rows, this one included, every strip-invariant index keeps its entries.
using StripLength = std::uint8_t;

/// Where a data set's strips end. They are read off the indices, so the code is right for any order of the rows.
class Strips {
 public:
  Strips(const ir::Plan& plan, const ir::Binding& binding, int lanes);

  /// By SizeId, then by whole vector of rows.
  const StripLength* const* tables() const { return tables_.data(); }

 private:
  std::vector<std::vector<StripLength>> lengths_;
  std::vector<const StripLength*> tables_;
};

}  // namespace vecfuse::jit

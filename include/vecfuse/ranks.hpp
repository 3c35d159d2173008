#pragma once

#include <functional>
#include <span>

namespace vecfuse {

/// One of the processes that each hold some rows of a model's data (docs/large-data.md).
/// `<vecfuse/mpi.hpp>` makes one from a communicator.
struct Ranks {
  int rank = 0;
  int count = 1;
  /// Replaces each number by its sum over all ranks, the same on each. All call it together, with the same length.
  std::function<void(std::span<double>)> all_reduce{};
};

}  // namespace vecfuse

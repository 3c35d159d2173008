#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bench/harness/benchmark.hpp"

// The chain's reference rows: hand-written kernels, driven over the rows and segments of a chain of any size.
namespace vecfuse::bench::hand {

struct Shape {
  std::size_t n;
  std::size_t ops;

  std::size_t dimension() const { return n * (ops + 1); }
};

/// Every version of a row on the host that this CPU can run on this shape, from the widest vectors down.
std::vector<Implementation> variants(const std::string& row, Mode mode, Shape shape);

}  // namespace vecfuse::bench::hand

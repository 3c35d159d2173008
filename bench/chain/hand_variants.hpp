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

/// The row `hand-opencl`, with several ways of sharing out the rows. Throws Error if it cannot run here.
std::vector<Implementation> opencl_variants(Mode mode, Shape shape, const std::string& device, Precision precision);

}  // namespace vecfuse::bench::hand

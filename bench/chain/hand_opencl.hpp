#pragma once

#include <string>
#include <vector>

#include "bench/chain/hand_variants.hpp"

namespace vecfuse::bench::hand {

/// The row `hand-opencl`, with several ways of sharing out the rows. Throws Error if it cannot run here.
std::vector<Implementation> opencl_variants(Mode mode, Shape shape, const std::string& device, Precision precision);

}  // namespace vecfuse::bench::hand

#pragma once

#include <optional>

#include "jit/codegen/lanes.hpp"

namespace vecfuse::jit {

/// The op by instructions that only AVX-512 has, if it gains from them. The lanes must fill whole registers.
std::optional<Lanes> by_avx512(ir::Op op, const Lanes::Context& context, Lanes x);

}  // namespace vecfuse::jit

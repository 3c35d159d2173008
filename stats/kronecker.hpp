#pragma once

#include <span>

#include "ir/lower/tensor.hpp"

namespace vecfuse::stats {

/// The operands are those of `kronecker_normal_lpdf`.
ir::Tensor kronecker_normal(std::span<const ir::Tensor> operands, const array::Axes& axes);

}  // namespace vecfuse::stats

#pragma once

#include "ir/lower/tensor.hpp"

// Sums of exponentials, and each term's share of one. Terms far below the largest still count, and the slope of a share
// that is nearly 1 keeps its digits. A share is NaN if the largest term is infinite.
namespace vecfuse::stats {

/// It keeps the axes, with length 1. Where every term is -inf, none has a slope.
ir::Tensor log_sum_exp(const ir::Tensor& t, const ir::Axes& axes);
ir::Tensor log_softmax(const ir::Tensor& t, std::size_t axis);
/// One element of that for each line along the last axis, as `pick` takes it.
ir::Tensor log_softmax_at(const ir::Tensor& t, const ir::Tensor& position);

}  // namespace vecfuse::stats

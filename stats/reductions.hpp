#pragma once

#include <span>

#include "ir/lower/tensor.hpp"

// The functions that work along axes, as array::Function::lower takes them.
namespace vecfuse::stats {

using array::Axes;
using ir::Tensor;

Tensor lower_sum(std::span<const Tensor> v, const Axes& axes);
Tensor lower_mean(std::span<const Tensor> v, const Axes& axes);
Tensor lower_max(std::span<const Tensor> v, const Axes& axes);
Tensor lower_prod(std::span<const Tensor> v, const Axes& axes);
Tensor lower_logsumexp(std::span<const Tensor> v, const Axes& axes);
Tensor lower_cumsum(std::span<const Tensor> v, const Axes& axes);
Tensor lower_log_softmax(std::span<const Tensor> v, const Axes& axes);
/// As the exponential of the last, so that its logarithm keeps the tails.
Tensor lower_softmax(std::span<const Tensor> v, const Axes& axes);

}  // namespace vecfuse::stats

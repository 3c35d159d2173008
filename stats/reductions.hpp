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

/// The total of exp(t) along some axes, as `exp(shift) * (1 + rest)`, so that terms far below the largest still count.
struct ExponentialSum {
  static ExponentialSum of(const Tensor& t, const Axes& axes);

  Tensor logarithm() const;
  /// The logarithm of the share that some of its terms have.
  Tensor log_share(const Tensor& terms) const;

  Tensor top;
  Tensor shift;  ///< The largest term, or 0 if that is infinite.
  Tensor rest;
  Tensor has_one_top;
  /// `rest` again where one term is the largest, in a form whose slope in that term needs no cancelling.
  Tensor rest_over_top;
};

}  // namespace vecfuse::stats

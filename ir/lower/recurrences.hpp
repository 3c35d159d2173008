#pragma once

#include <functional>
#include <span>
#include <vector>

#include "ir/lower/tensor.hpp"
#include "vecfuse/recurrences.hpp"

// Scans and differential equations of lowered arrays. Each piece of a state or a row is one of the routine's.
namespace vecfuse::ir {

using Tensors = std::vector<Tensor>;

struct ScannedTensors {
  Tensors lasts;      ///< By state.
  Tensors histories;  ///< By result of the step.
};

/// Along the first axes of the sequences. `step` takes the states and then the rows.
ScannedTensors scan(std::span<const Tensor> initial, std::span<const Tensor> sequences,
                    const std::function<Tensors(const Tensors&)>& step);

/// `rate` takes the time and the state.
Tensor ode(const Tensor& initial, const Tensor& first_time, const Tensor& times, const OdeOptions& options,
           const std::function<Tensors(const Tensors&)>& rate);

}  // namespace vecfuse::ir

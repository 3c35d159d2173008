#pragma once

#include <memory>
#include <span>

#include "ir/lower/tensor.hpp"

namespace vecfuse::ir {

/// `shape` is the result's.
Tensor call_host(const std::shared_ptr<const RegisteredFunction>& function, std::span<const Tensor> operands,
                 const Shape& shape);

}  // namespace vecfuse::ir

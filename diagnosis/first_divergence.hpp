#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "vecfuse/diagnose.hpp"

namespace vecfuse::api {

/// Lines that name the first operation behind an output at which a strategy differs from `arena`. With `along`, a
/// position in the flat parameter vector, the derivatives by that parameter are compared too.
std::string find_first_divergence(const Evaluation& evaluation, const Options& options, std::size_t output,
                                  std::optional<std::size_t> along);

}  // namespace vecfuse::api

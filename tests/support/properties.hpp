#pragma once

#include <cstdint>

#include "vecfuse/model.hpp"

// Seeded comparisons of a strategy with a plain evaluator of the program as written.
namespace vecfuse::test {

/// A random expression against bounds that equal it or miss it by one bit: in comparisons, supports and domains.
void check_ties(const Options& options, std::uint64_t seed, bool with_functions);

/// The value and gradient of a random objective, at points of every scale. Returns how many of them had only ordinary
/// terms, and so were compared.
int check_scales(const Options& options, std::uint64_t seed);

}  // namespace vecfuse::test
